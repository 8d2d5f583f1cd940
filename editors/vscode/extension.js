// Starts `hilbertc lsp` for Hilbert files. Highlighting needs no code: package.json declares it.
const fs = require("node:fs");
const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const IN_A_VENV = process.platform === "win32" ? ".venv/Scripts/hilbertc.exe" : ".venv/bin/hilbertc";

let client;
let restarting = Promise.resolve();

/** Returns the command that runs the server, from the settings or else from the workspace. */
function serverCommand() {
  const settings = vscode.workspace.getConfiguration("hilbert");
  const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
  const installed = folders.map((folder) => path.join(folder, IN_A_VENV)).find(fs.existsSync);
  return {
    command: settings.get("path") || installed || "hilbertc",
    args: ["lsp", ...settings.get("include").flatMap((folder) => ["-I", folder])],
    options: { cwd: folders[0] },
  };
}

async function start(log) {
  const server = serverCommand();
  client = new LanguageClient("hilbert", "Hilbert", server, {
    documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "hilbert" })),
    outputChannel: log,
  });
  try {
    await client.start();
  } catch {
    explainFailure(server.command);
  }
}

async function explainFailure(command) {
  const chosen = await vscode.window.showErrorMessage(
    `Could not run "${command} lsp". Install hilbertc with its lsp extra, and set hilbert.path to it.`,
    "Open Settings",
  );
  if (chosen) {
    vscode.commands.executeCommand("workbench.action.openSettings", "hilbert.path");
  }
}

async function stop() {
  if (client?.isRunning()) {
    await client.stop();
  }
}

function activate(context) {
  const log = vscode.window.createOutputChannel("Hilbert");
  // Restarts wait for one another, so that two servers never run at once.
  const restart = () => {
    restarting = restarting
      .then(stop)
      .catch((error) => log.appendLine(`The server did not stop: ${error}`))
      .then(() => vscode.workspace.isTrusted && start(log));
  };
  context.subscriptions.push(
    log,
    vscode.commands.registerCommand("hilbert.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("hilbert")) {
        restart();
      }
    }),
  );
  restart();
}

module.exports = { activate, deactivate: stop };
