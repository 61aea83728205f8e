// Notes which of the project's files are opened as data, and by whose code.
"use strict";

const fs = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const { send } = require("./session.cjs");

const CODE = /\.[cm]?[jt]sx?$/;

// The files on the stack, innermost first.
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, sites) => sites, stackTraceLimit: 30 });
  try {
    const names = new Error().stack.map((site) => site.getFileName() ?? "");
    return names.filter((name) => name && !name.startsWith(__dirname)).map(plain);
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

function plain(file) {
  return String(file).startsWith("file:") ? fileURLToPath(String(file)) : String(file);
}

function inProject(run, file) {
  const inner = file.startsWith(`${run.root}/`) ? file.slice(run.root.length + 1) : "";
  return /(^|\/)(node_modules|\.git)\//.test(inner) ? "" : inner;
}

function note(run, seen, file) {
  const data = inProject(run, path.resolve(plain(file)));
  if (!data) return;
  // Source is data only when a project file itself asks for it.
  const stack = callers().slice(0, CODE.test(data) ? 1 : undefined);
  const reader = stack.map((name) => inProject(run, name)).find(Boolean) ?? "";
  if ((reader || !CODE.test(data)) && !seen.has(`${data}\0${reader}`)) {
    seen.add(`${data}\0${reader}`);
    send(run, "read", data, reader);
  }
}

function watch(run) {
  const seen = new Set();
  const apply = (read, self, given) => {
    try {
      if (typeof given[0] === "string" || given[0]?.href) note(run, seen, given[0]);
    } catch {
      // It would be thrown from the project's own call.
    }
    return Reflect.apply(read, self, given);
  };
  for (const name of ["readFileSync", "readFile", "createReadStream"]) fs[name] = new Proxy(fs[name], { apply });
  fs.promises.readFile = new Proxy(fs.promises.readFile, { apply });
  require("module").syncBuiltinESMExports();
}

module.exports = { callers, watch };
