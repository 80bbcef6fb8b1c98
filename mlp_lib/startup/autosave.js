// A JupyterLab extension that saves a document two seconds after it changes.
//
// A short interval for JupyterLab's own autosave will not do. It grows to ten times as long as a
// save takes, and Ctrl+S during a save is answered with a false "File Changed" dialog.
{
  const DELAY_MS = 2000;
  const RECOVERED = "recovered";
  const thisPage = Math.random().toString(36).slice(2, 6);

  // Return "same", "changed" or "unreachable".
  async function stateOnDisk(contents, context) {
    try {
      const onDisk = await contents.get(context.path, { content: false, hash: true });
      const field = context.contentsModel.hash ? "hash" : "last_modified"; // none after a rename
      return onDisk[field] === context.contentsModel[field] ? "same" : "changed";
    } catch (error) {
      return error.response?.status === 404 ? "same" : "unreachable"; // a file that has gone is written anew
    }
  }

  // Whichever version the student picks in the "File Changed" dialog, the other one is kept.
  async function keepBothVersions(contents, context) {
    const { type, format } = context.contentsModel;
    const isNotebook = type === "notebook";
    const onDisk = await contents.get(context.path, { type, content: true, hash: true });
    const here = isNotebook ? context.model.toJSON() : context.model.toString();
    const name = context.path.split("/").pop();
    await contents.save(RECOVERED, { type: "directory" });
    const copies = [
      [`on disk ${onDisk.hash.slice(0, 6)}`, onDisk.content],
      [`in tab ${thisPage}-${context.contentsModel.hash?.slice(0, 6)}`, here],
    ];
    for (const [label, content] of copies) {
      const model = { type, content, format: isNotebook ? "json" : (format ?? "text") };
      await contents.save(`${RECOVERED}/${label} ${name}`, model);
    }
  }

  function keepSaved(app, context) {
    const contents = app.serviceManager.contents;
    let timer = null;
    let hasFailed = false; // then a dialog was shown, and the next save is left to the student
    let isWaiting = false; // for the server to come back
    let lastSave = Promise.resolve();

    async function copyAside() {
      await keepBothVersions(contents, context);
      if (hasFailed) return; // so it was said before
      app.commands.execute("apputils:notify", {
        message: `This file was changed elsewhere. Both versions are in the folder "${RECOVERED}".`,
        type: "warning",
        options: { autoClose: false },
      });
    }

    const saveAtOnce = context.save.bind(context);
    async function saveCarefully() {
      if ((await stateOnDisk(contents, context)) === "changed") await copyAside().catch(() => {});
      return saveAtOnce();
    }
    context.save = () => {
      const thisSave = lastSave.then(saveCarefully);
      lastSave = thisSave.then(() => (hasFailed = false), () => (hasFailed = true));
      return thisSave;
    };
    context.fileChanged.connect(() => (hasFailed = false)); // as after "Reload from Disk"

    async function saveIfChanged() {
      clearTimeout(timer);
      await lastSave;
      timer = null;
      const isWanted = app.commands.isToggled("docmanager:toggle-autosave");
      const isPossible = !context.isDisposed && context.contentsModel?.writable;
      if (!isWanted || !isPossible || !context.model.dirty) return;
      if (!hasFailed) {
        await context.save().catch(() => {});
        if (!hasFailed) return;
      }
      const state = await stateOnDisk(contents, context);
      if (state === "changed") await copyAside().catch(() => {});
      if (state === "unreachable") waitForServer();
    }

    async function waitForServer() {
      if (isWaiting) return;
      isWaiting = true;
      while (!context.isDisposed && (await stateOnDisk(contents, context)) === "unreachable") {
        await new Promise((resolve) => setTimeout(resolve, DELAY_MS));
      }
      isWaiting = hasFailed = false;
      saveIfChanged();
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
