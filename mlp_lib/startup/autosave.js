// A JupyterLab extension that saves a document two seconds after it changes. If the file has
// changed on disk meanwhile, it keeps both versions, whichever the student then chooses. What
// cannot be saved is kept in the browser, and written out when JupyterLab next starts there.
//
// A short interval for JupyterLab's own autosave will not do. It grows to ten times as long as a
// save takes, and Ctrl+S during a save is answered with a false "File Changed" dialog.
{
  const DELAY_MS = 2000;
  const RECOVERED = "recovered"; // mlp_lib/workspace/handouts.py has this name too
  const UNSAVED = `mlp-course-unsaved ${location.pathname.split("/lab")[0]} `; // a key's start
  const CONFLICT = `This file was changed elsewhere. Both versions are in the folder "${RECOVERED}".`;
  const UNSETTLED = `If you cancel, your typing goes only to "${RECOVERED}", until you save.`;
  const RESTORED = `Typing that could not be saved last time is now in the folder "${RECOVERED}".`;
  const NOT_SAVED = {
    unreachable:
      "Not saved: JupyterLab has stopped. Keep this page open, and start the course again. If " +
      "this notice stays, copy your latest typing into the new page.",
    moved:
      "Not saved: this file's folder has been moved or deleted. Keep this page open, and move " +
      "the folder back. Or start the course in its new place, and copy your latest typing there.",
  };

  // ---- Notices. JupyterLab's own fetch their code from the server, which may have stopped.

  const notices = document.createElement("div");
  notices.style = "position:fixed;right:16px;bottom:36px;z-index:20000;max-width:420px";

  // Show a message once, and return a function that takes it away.
  function warn(message) {
    const shown = [...notices.children].find((one) => one.firstChild.data === message);
    if (shown) return () => shown.remove();
    const notice = document.createElement("div");
    notice.role = "alert";
    notice.style =
      "display:flex;gap:12px;align-items:start;margin-top:8px;padding:12px;" +
      "border-left:5px solid #D55E00;box-shadow:var(--jp-elevation-z6);" +
      "background:var(--jp-layout-color1);color:var(--jp-ui-font-color1);" +
      "font:14px/1.4 var(--jp-ui-font-family)";
    const close = document.createElement("button");
    close.textContent = "Close";
    close.onclick = () => notice.remove();
    notice.append(message, close);
    notices.append(notice);
    document.body.append(notices);
    return () => notice.remove();
  }

  // ---- Copies

  // Such as "2027-01-04 14.05 k3f".
  function newCopyName() {
    const time = new Date().toLocaleString("sv-SE").slice(0, 16).replace(":", ".");
    return `${time} ${Math.random().toString(36).slice(2, 5)}`;
  }

  // Return this page's version of a document, as the server takes it.
  function inTab(context) {
    const { type } = context.contentsModel;
    if (type === "notebook") return { type, format: "json", content: context.model.toJSON() };
    return { type, format: "text", content: context.model.toString() };
  }

  function fileName(context) {
    return context.path.split("/").pop();
  }

  // This goes through a manager of its own, since "Save As" opens whatever the usual one writes.
  async function writeCopy(contents, name, file) {
    const quiet = new contents.constructor({ serverSettings: contents.serverSettings });
    await quiet.save(RECOVERED, { type: "directory" });
    await quiet.save(`${RECOVERED}/${name}`, file);
  }

  // `copyName` tells one pair of copies from another.
  async function keepBothVersions(contents, context, copyName) {
    const ours = inTab(context);
    const { content } = await contents.get(context.path, { type: ours.type, content: true });
    await writeCopy(contents, `${copyName} on disk ${fileName(context)}`, { ...ours, content });
    await writeCopy(contents, `${copyName} in tab ${fileName(context)}`, ours);
  }

  // The browser has little room, so a notebook goes without its outputs.
  function keepInBrowser(name, file) {
    for (const cell of file.content.cells ?? []) {
      if (cell.outputs) cell.outputs = [];
    }
    try {
      localStorage.setItem(UNSAVED + name, JSON.stringify(file));
    } catch (error) {
      console.warn("The browser could not keep the unsaved typing.", error);
    }
  }

  async function restoreFromBrowser(contents) {
    for (const key of Object.keys(localStorage).filter((one) => one.startsWith(UNSAVED))) {
      await writeCopy(contents, key.slice(UNSAVED.length), JSON.parse(localStorage.getItem(key)));
      localStorage.removeItem(key);
      warn(RESTORED);
    }
  }

  // ---- Saving

  // By path: what to do just before that file is written, while it is in conflict.
  const beforeWriting = new Map();
  // For each open document: what to do before any file or folder is renamed.
  const beforeRenaming = new Set();

  function watchWrites(contents) {
    const write = contents.save.bind(contents);
    contents.save = async (path, options) => {
      await beforeWriting.get(path)?.();
      return write(path, options);
    };
    const rename = contents.rename.bind(contents);
    contents.rename = async (path, newPath) => {
      for (const prepare of beforeRenaming) await prepare(path);
      return rename(path, newPath);
    };
  }

  // Return "same", "changed", "moved" or "unreachable".
  async function stateOnDisk(contents, context) {
    try {
      const onDisk = await contents.get(context.path, { content: false, hash: true });
      const field = context.contentsModel.hash ? "hash" : "last_modified"; // it may have no hash
      return onDisk[field] === context.contentsModel[field] ? "same" : "changed";
    } catch (error) {
      if (error.response?.status !== 404) return "unreachable";
    }
    // A lost file is written anew, if its folder is still there.
    const folder = context.path.split("/").slice(0, -1).join("/");
    return contents.get(folder, { content: false }).then(
      () => "same",
      () => "moved",
    );
  }

  function keepSaved(app, context) {
    const contents = app.serviceManager.contents;
    let unsavedName = null; // of the copy with the typing that could not be saved
    let timer = null;
    let hasFailed = false; // then a dialog was shown, and the next save is left to the student
    let isWaiting = false; // for the server or the folder to come back
    let conflict = null; // until the file is saved or loaded again
    let lastSave = Promise.resolve();

    async function copyAside() {
      conflict ??= { name: newCopyName(), path: context.path };
      const current = conflict;
      const keepBoth = () => keepBothVersions(contents, context, current.name);
      beforeWriting.set(current.path, keepBoth); // the dialog may wait for a long time
      await keepBoth();
      if (!current.dismiss) {
        warn(CONFLICT);
        current.dismiss = warn(UNSETTLED);
      }
    }

    function endConflict() {
      beforeWriting.delete(conflict?.path);
      conflict?.dismiss?.();
      conflict = null;
      hasFailed = false;
    }

    // After a rename, JupyterLab takes whatever is on disk for this page's own version.
    async function prepareForRename(path) {
      const isAffected = context.path === path || context.path.startsWith(`${path}/`);
      if (isAffected && (await stateOnDisk(contents, context)) === "changed") await copyAside();
    }

    const saveAtOnce = context.save.bind(context);
    async function saveCarefully() {
      if ((await stateOnDisk(contents, context)) === "changed") await copyAside().catch(() => {});
      await saveAtOnce();
      localStorage.removeItem(UNSAVED + unsavedName);
      unsavedName = null;
    }
    context.save = () => {
      const thisSave = lastSave.then(saveCarefully);
      lastSave = thisSave.then(endConflict, () => (hasFailed = true));
      return thisSave;
    };
    beforeRenaming.add(prepareForRename);
    context.fileChanged.connect(endConflict); // as after "Reload from Disk"
    context.disposed.connect(() => {
      endConflict();
      beforeRenaming.delete(prepareForRename);
    });

    async function saveIfChanged() {
      clearTimeout(timer);
      await lastSave;
      timer = null;
      const isWanted = app.commands.isToggled("docmanager:toggle-autosave");
      const isPossible = !context.isDisposed && context.contentsModel?.writable;
      if (!isWanted || !isPossible || !context.model.dirty) return;
      const state = await stateOnDisk(contents, context);
      if (state in NOT_SAVED) {
        await keepUnsaved();
        waitUntilSavable(state);
      } else if (!hasFailed) {
        await context.save().catch(() => conflict ?? keepUnsaved());
      } else if (state === "changed") {
        await copyAside().catch(keepUnsaved);
      } else {
        await keepUnsaved();
      }
    }

    async function keepUnsaved() {
      if (context.isDisposed) return;
      unsavedName ??= `${newCopyName()} unsaved ${fileName(context)}`;
      keepInBrowser(unsavedName, inTab(context));
      await writeCopy(contents, unsavedName, inTab(context)).catch(() => {});
    }

    async function waitUntilSavable(state) {
      if (isWaiting) return;
      isWaiting = true;
      const dismiss = warn(NOT_SAVED[state]);
      while (!context.isDisposed && (await stateOnDisk(contents, context)) === state) {
        await new Promise((resolve) => setTimeout(resolve, DELAY_MS));
      }
      dismiss();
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
      app.restored.then(() => restoreFromBrowser(app.serviceManager.contents));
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
