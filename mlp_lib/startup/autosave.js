// A JupyterLab extension that saves a document two seconds after it changes. If the file has
// changed on disk meanwhile, it keeps both versions, whichever the student then chooses.
//
// A short interval for JupyterLab's own autosave will not do. It grows to ten times as long as a
// save takes, and Ctrl+S during a save is answered with a false "File Changed" dialog.
{
  const DELAY_MS = 2000;
  const RECOVERED = "recovered"; // mlp_lib/workspace/handouts.py has this name too
  const CONFLICT =
    `This file was changed elsewhere. Both versions are in the folder "${RECOVERED}". If you ` +
    "cancel, your typing goes only there, until you save.";
  const NO_SERVER =
    "Not saved: JupyterLab has stopped. Keep this page open, and start the course again. If this " +
    "notice stays, copy your latest typing into the new page.";

  // By path: what to do just before that file is written, while it is in conflict.
  const beforeWriting = new Map();

  function watchWrites(contents) {
    const write = contents.save.bind(contents);
    contents.save = async (path, options) => {
      await beforeWriting.get(path)?.();
      return write(path, options);
    };
  }

  // Return "same", "changed" or "unreachable".
  async function stateOnDisk(contents, context) {
    try {
      const onDisk = await contents.get(context.path, { content: false, hash: true });
      const field = context.contentsModel.hash ? "hash" : "last_modified"; // it may have no hash
      return onDisk[field] === context.contentsModel[field] ? "same" : "changed";
    } catch (error) {
      return error.response?.status === 404 ? "same" : "unreachable"; // a lost file is written anew
    }
  }

  // Copy the file and this page's version of it. `conflict` tells one pair of copies from another.
  async function keepBothVersions(contents, context, conflict) {
    const { type } = context.contentsModel;
    const format = type === "notebook" ? "json" : "text";
    const onDisk = await contents.get(context.path, { type, content: true });
    const inTab = type === "notebook" ? context.model.toJSON() : context.model.toString();
    const name = context.path.split("/").pop();
    await contents.save(RECOVERED, { type: "directory" });
    for (const [where, content] of [["on disk", onDisk.content], ["in tab", inTab]]) {
      await contents.save(`${RECOVERED}/${conflict} ${where} ${name}`, { type, format, content });
    }
  }

  // Such as "2027-01-04 14.05 k3f".
  function newConflictName() {
    const time = new Date().toLocaleString("sv-SE").slice(0, 16).replace(":", ".");
    return `${time} ${Math.random().toString(36).slice(2, 5)}`;
  }

  function warn(app, message) {
    const notice = { message, type: "warning", options: { autoClose: false } };
    return app.commands.execute("apputils:notify", notice);
  }

  function keepSaved(app, context) {
    const contents = app.serviceManager.contents;
    let timer = null;
    let hasFailed = false; // then a dialog was shown, and the next save is left to the student
    let isWaiting = false; // for the server to come back
    let conflict = null; // its name, until the file is saved or loaded again
    let lastSave = Promise.resolve();

    async function copyAside() {
      const isNew = conflict === null;
      conflict ??= newConflictName();
      const keepBoth = keepBothVersions.bind(null, contents, context, conflict);
      beforeWriting.set(context.path, keepBoth); // the dialog may wait for a long time
      await keepBoth();
      if (isNew) warn(app, CONFLICT);
    }

    function endConflict() {
      beforeWriting.delete(context.path);
      conflict = null;
      hasFailed = false;
    }

    const saveAtOnce = context.save.bind(context);
    async function saveCarefully() {
      if ((await stateOnDisk(contents, context)) === "changed") await copyAside().catch(() => {});
      return saveAtOnce();
    }
    context.save = () => {
      const thisSave = lastSave.then(saveCarefully);
      lastSave = thisSave.then(endConflict, () => (hasFailed = true));
      return thisSave;
    };
    context.fileChanged.connect(endConflict); // as after "Reload from Disk"
    context.disposed.connect(endConflict);

    async function saveIfChanged() {
      clearTimeout(timer);
      await lastSave;
      timer = null;
      const isWanted = app.commands.isToggled("docmanager:toggle-autosave");
      const isPossible = !context.isDisposed && context.contentsModel?.writable;
      if (!isWanted || !isPossible || !context.model.dirty) return;
      const state = await stateOnDisk(contents, context);
      if (state === "unreachable") waitForServer();
      else if (!hasFailed) await context.save().catch(() => {});
      else if (state === "changed") await copyAside().catch(() => {});
    }

    async function waitForServer() {
      if (isWaiting) return;
      isWaiting = true;
      const id = await warn(app, NO_SERVER);
      while (!context.isDisposed && (await stateOnDisk(contents, context)) === "unreachable") {
        await new Promise((resolve) => setTimeout(resolve, DELAY_MS));
      }
      app.commands.execute("apputils:dismiss-notification", { id });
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
      watchWrites(app.serviceManager.contents);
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
