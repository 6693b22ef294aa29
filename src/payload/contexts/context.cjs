// Keeps Node's variables between commands. live/context_protocol.h has the format of what it reads and writes.
// Code is run by the inspector, because only its REPL mode has top-level await and lets a `let` be declared again.
'use strict';
const fs = require('fs');
const inspector = require('inspector');
const Module = require('module');
const net = require('net');
const path = require('path');
const util = require('util');
const vm = require('vm');

const INTERRUPTED = 130;
const CALL = Symbol.for('agtsbx.call');
const input = new net.Socket({ fd: Number(process.argv.pop()), readable: true, writable: false });
const writeOutput = process.stdout.write.bind(process.stdout);
const writeErrors = process.stderr.write.bind(process.stderr);
const guardFile = path.join(__dirname, 'guard.cjs');
const check = fs.existsSync(guardFile) ? require(guardFile).check : () => {};
const session = new inspector.Session();
session.connect();

let interrupt = () => {};
process.on('SIGINT', () => interrupt());
process.on('uncaughtException', (error) => writeErrors(`Uncaught ${util.inspect(error)}\n`));

// It looks from the current folder, whichever that is by now.
globalThis.require = (request) => {
  check(request);
  return Module.createRequire(path.join(process.cwd(), '[context]'))(request);
};
if (process.getBuiltinModule) {
  const getBuiltinModule = process.getBuiltinModule;
  process.getBuiltinModule = (request) => (check(request), getBuiltinModule(request));
}

/** The value that one of the inspector's descriptions stands for. */
function valueOf({ objectId, unserializableValue, value }) {
  let taken;
  globalThis[CALL] = (given) => (taken = given);
  session.post('Runtime.evaluate', { expression: 'globalThis' }, (_error, { result }) => {
    session.post('Runtime.callFunctionOn', {
      objectId: result.objectId,
      functionDeclaration: "function (value) { this[Symbol.for('agtsbx.call')](value); }",
      arguments: [objectId ? { objectId } : unserializableValue ? { unserializableValue } : { value }],
    });
  });
  return taken;
}

/** Resolves to the inspector's answer, or to nothing after an interrupt. */
function evaluate(expression) {
  return new Promise((resolve) => {
    interrupt = () => resolve(undefined);
    const options = { expression, replMode: true, objectGroup: 'command', allowUnsafeEvalBlockedByCSP: false };
    globalThis[CALL] = () => session.post('Runtime.evaluate', options, (_error, answer) => resolve(answer));
    try {
      // Only a script can be interrupted while it computes.
      vm.runInThisContext("globalThis[Symbol.for('agtsbx.call')]()", { breakOnSigint: true });
    } catch {
      resolve(undefined);
    }
  });
}

/** Returns the exit status. */
async function run(code, folder, variables, values) {
  for (const [name, ...value] of variables.map((variable) => variable.split('='))) process.env[name] = value.join('=');
  if (folder) process.chdir(folder);
  const answer = await evaluate(code);
  if (!answer) return INTERRUPTED;
  if (answer.exceptionDetails) throw valueOf(answer.exceptionDetails.exception);
  if (answer.result.type !== 'undefined') {
    values.push({ text: util.inspect(valueOf(answer.result)) });
    writeOutput(`${values[0].text}\n`);
  }
  return 0;
}

async function* readFields() {
  let rest = '';
  for await (const piece of input.setEncoding('utf8')) {
    const whole = (rest + piece).split('\0');
    rest = whole.pop();
    yield* whole;
  }
}

async function main() {
  const fields = readFields();
  const next = async () => (await fields.next()).value ?? process.exit(0);
  for (;;) {
    const [token, code, folder, joins] = [await next(), await next(), await next(), await next()];
    process.stderr.write = joins ? writeOutput : writeErrors;
    const variables = [];
    for (let variable = await next(); variable; variable = await next()) variables.push(variable);
    const values = [];
    const status = await run(code, folder, variables, values).catch((error) => {
      const ownFrames = /\n +at .*(context\.cjs|node:inspector|node:vm|evalmachine|new Promise).*/g;
      process.stderr.write(`Uncaught ${util.inspect(error).replace(ownFrames, '')}\n`);
      return 1;
    });
    session.post('Runtime.releaseObjectGroup', { objectGroup: 'command' });
    writeOutput(`\0${token}${status} ${JSON.stringify(values)}\n`);
    writeErrors(`\0${token}\n`);
  }
}

main();
