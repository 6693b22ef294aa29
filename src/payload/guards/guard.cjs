// Loaded by `node --require`: checks what the script itself requires or imports.
// This is a guard rail with a clear message. What a script can reach is bounded by the kernel.
// The file "modules" beside this one has lines of "block NAME", "allow NAME" and "listed-only".
// The file "workspace", if there is one, names a folder to import from when a module is nowhere else.
'use strict';

const fs = require('fs');
const Module = require('module');
const path = require('path');
const url = require('url');

const rules = fs.readFileSync(path.join(__dirname, 'modules'), 'utf8').split('\n').map((line) => line.split(' '));
/** @type {(verb: string) => string[]} */
const named = (verb) => rules.filter((rule) => rule[0] === verb).map((rule) => rule[1]);
const hasRules = rules.some((rule) => rule[0] !== '');

const workspaceFile = path.join(__dirname, 'workspace');
const workspaceUrl = fs.existsSync(workspaceFile) && url.pathToFileURL(`${fs.readFileSync(workspaceFile, 'utf8')}/`).href;

/** @param {string} script */
function requireFromWorkspace(script) {
  const resolve = Module._resolveFilename;
  Module._resolveFilename = function resolveInWorkspace(request, parent, ...rest) {
    try {
      return resolve.call(this, request, parent, ...rest);
    } catch (error) {
      if (!parent || parent.filename !== script || error.code !== 'MODULE_NOT_FOUND') throw error;
      return Module.createRequire(workspaceUrl).resolve(request);
    }
  };
}

/** @param {string} request */
function check(request) {
  if (/^(\.|\/|file:)/.test(request)) return;
  const name = request.replace(/^node:/, '');
  /** @type {(root: string) => boolean} */
  const isPartOf = (root) => name === root || name.startsWith(`${root}/`);
  const unlisted = named('listed-only').length > 0 && !named('allow').some(isPartOf);
  const blocked = named('block').find(isPartOf) || (unlisted && name);
  if (blocked) {
    const pipe = path.join(__dirname, 'report'); // An exported sandbox has none.
    if (fs.existsSync(pipe)) fs.appendFileSync(pipe, `${blocked}\n`);
    throw new Error(`agtsbx blocks '${blocked}'; allow it with --allow-module ${blocked}`);
  }
}

/** @param {string} script */
function guardRequire(script) {
  const load = Module._load;
  Module._load = function guardedLoad(request, parent, ...rest) {
    if (parent && parent.filename === script) check(request);
    return load.call(this, request, parent, ...rest);
  };
  const getBuiltinModule = process.getBuiltinModule;
  if (getBuiltinModule) {
    process.getBuiltinModule = (request) => {
      if (new Error().stack.split('\n')[2].includes(script)) check(request);
      return getBuiltinModule(request);
    };
  }
}

// Node runs the hooks for `import` on a thread of its own, which loads this file again.
let scriptUrl = '';
exports.initialize = (data) => {
  scriptUrl = data;
};
exports.resolve = async (request, context, next) => {
  if (context.parentURL !== scriptUrl) return next(request, context);
  check(request);
  try {
    return await next(request, context);
  } catch (error) {
    if (!workspaceUrl || error.code !== 'ERR_MODULE_NOT_FOUND') throw error;
    return next(request, { ...context, parentURL: workspaceUrl });
  }
};

/** @param {string} script */
function guardImport(script) {
  if (!Module.register && !hasRules) return;
  if (!Module.register) throw new Error('agtsbx needs Node 18.19 or later to check a script that uses import');
  Module.register(url.pathToFileURL(__filename), { data: url.pathToFileURL(script).href });
}

// A context loads this file by itself, once it is the main module.
exports.check = check;
if (require('worker_threads').isMainThread && !require.main) {
  const script = process.argv[1];
  if (hasRules) guardRequire(script);
  if (workspaceUrl) requireFromWorkspace(script);
  if (/\bimport\b|\bexport\b.*\bfrom\b/.test(fs.readFileSync(script, 'utf8'))) guardImport(script);
}
