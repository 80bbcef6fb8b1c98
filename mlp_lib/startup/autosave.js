// A JupyterLab extension that saves a document two seconds after it changes.
//
// A short interval for JupyterLab's own autosave will not do. It grows to ten times as long as a
// save takes, and Ctrl+S during a save is answered with a false "File Changed" dialog.
{
  const DELAY_MS = 2000;

  function keepSaved(app, context) {
    let timer = null;
    let hasFailed = false; // then a dialog was shown, and the next save is left to the student
    let lastSave = Promise.resolve();

    const saveAtOnce = context.save.bind(context);
    context.save = () => {
      const thisSave = lastSave.then(saveAtOnce);
      lastSave = thisSave.then(() => (hasFailed = false), () => (hasFailed = true));
      return thisSave;
    };

    async function saveIfChanged() {
      clearTimeout(timer);
      await lastSave;
      timer = null;
      const isWanted = !hasFailed && app.commands.isToggled("docmanager:toggle-autosave");
      const isPossible = !context.isDisposed && context.contentsModel?.writable;
      if (isWanted && isPossible && context.model.dirty) context.save().catch(() => {});
    }

    context.model.contentChanged.connect(() => {
      timer ??= setTimeout(saveIfChanged, DELAY_MS);
    });
    app.commands.commandExecuted.connect((_, command) => {
      if (command.id === "filemenu:shutdown" || command.id === "hub:logout") saveIfChanged();
    });
    document.addEventListener("visibilitychange", saveIfChanged);
  }

  const plugin = {
    id: "mlp-course-autosave:plugin",
    autoStart: true,
    activate(app) {
      const known = new WeakSet(); // a document can have several views
      function createNew(_, context) {
        if (!known.has(context)) context.ready.then(() => keepSaved(app, context));
        known.add(context);
      }
      for (const kind of ["Notebook", "Editor"]) {
        app.docRegistry.addWidgetExtension(kind, { createNew });
      }
    },
  };

  // What JupyterLab's builder would wrap around it. It imports nothing, so it needs no build.
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["mlp-course-autosave"] = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
}
