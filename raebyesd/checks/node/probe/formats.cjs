// When a turn makes a package `"type": "module"`, a replay still has to load the tests' CommonJS form.
"use strict";

const { existsSync, readFileSync } = require("fs");
const Module = require("module");
const { dirname, join } = require("path");

function inModulePackage(folder) {
  const manifest = join(folder, "package.json");
  if (existsSync(manifest)) return /"type"\s*:\s*"module"/.test(readFileSync(manifest, "utf8"));
  return folder !== dirname(folder) && inModulePackage(dirname(folder));
}

// The text of a file that Node would refuse. Any other goes through the project's own loaders.
function refusedText(run, file) {
  const own = file.startsWith(`${run.root}/`) && file.endsWith(".js") && !file.includes("/node_modules/");
  if (!own || !inModulePackage(dirname(file))) return "";
  const text = readFileSync(file, "utf8");
  const modern = /^\s*(import[\s{*"']|export\b|await\b)|\bimport\.meta\b/m.test(text);
  return !modern && /\brequire\(|\bmodule\.exports\b/.test(text) ? text : "";
}

function acceptCommonJs(run) {
  const refused = (file) => refusedText(run, file);
  const { runMain, _extensions: loaders } = Module;
  const load = loaders[".js"];
  loaders[".js"] = (module, file) => {
    const text = refused(file);
    return text ? module._compile(text, file) : load(module, file);
  };
  Module.runMain = (file = process.argv[1]) => (refused(file) ? Module._load(file, null, true) : runMain(file));
}

module.exports = { acceptCommonJs };
