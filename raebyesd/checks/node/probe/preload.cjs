// Loaded into every Node process of a run. It finds out whether this one is a test runner.
"use strict";

const { realpathSync } = require("fs");
const Module = require("module");
const { isMainThread } = require("worker_threads");
const { runnerAbove } = require("./session.cjs");

const WATCHING = /^(-w|--watch(=.*)?|--ui)$/;

function mainScript() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return ""; // `node -e`, or a name without its suffix
  }
}

// Jest and Mocha are started by other programs too, such as react-scripts, so they are known by what loads.
function watchLoads(run) {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request === "jest-config") return require("./for_jest.cjs").attach(run, loaded);
    if (typeof loaded === "function" && loaded.name === "Mocha" && loaded.prototype?.loadFilesAsync) {
      require("./for_mocha.cjs").attach(run, loaded);
    }
    return loaded;
  };
}

// Yarn puts a `node` of its own first on the PATH, ahead of the one that restores NODE_OPTIONS.
function keepShimFirst(run) {
  const { prototype } = require("child_process").ChildProcess;
  const spawn = prototype.spawn;
  prototype.spawn = function (options) {
    options.envPairs = options.envPairs?.map((pair) => pair.replace(/^PATH=/, () => `PATH=${run.shims}:`));
    return spawn.call(this, options);
  };
}

function adjustTools(run, script) {
  const words = process.argv.slice(2);
  const manager = /\/(npm-cli|pnpm|yarn)(-[\d.]+)?\.[cm]?js$/.exec(script)?.[1];
  // A scratch copy shares the workspace's packages, which an install would change.
  if (manager && run.scratch && ["ci", "i", "install"].includes(words[0])) process.exit(0);
  if (manager === "yarn") keepShimFirst(run);
  // `tsc --build` goes by timestamps.
  if (script.endsWith("/typescript/bin/tsc") && ["-b", "--build"].includes(words[0])) {
    if (!words.includes("--clean")) process.argv.push("--force");
  }
}

module.exports = function preload(run) {
  const above = runnerAbove(run);
  if (above) {
    require("./reads.cjs").watch(run);
    if (isMainThread && above === process.ppid && process.env.NODE_TEST_CONTEXT) {
      require("./for_node.cjs").attachToFile(run);
    }
    return;
  }
  if (!isMainThread) return;
  if (process.execArgv.includes("--test")) return require("./for_node.cjs").attach(run);
  const script = mainScript();
  if (/\/(vitest\/vitest\.mjs|mocha\/bin\/[^/]+)$/.test(script)) {
    process.argv = process.argv.filter((word) => !WATCHING.test(word));
  }
  if (script.endsWith("/vitest/vitest.mjs")) return require("./for_vitest.cjs").attach(run, script);
  adjustTools(run, script);
  watchLoads(run);
};
