// Starts `agtsbx mcp` under the official SDK's client.

import assert from 'node:assert/strict';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { binary, makeSite } from './support.mjs';

export async function connectAt(site, ...options) {
  const client = new Client({ name: 'agtsbx-tests', version: '1' });
  const protocolErrors = [];
  client.onerror = (error) => protocolErrors.push(error);
  site.onEnd(() => client.close());
  await client.connect(
    new StdioClientTransport({ command: binary, args: ['mcp', ...options], cwd: site.cwd, env: site.env }));
  // Once it has the list, the client checks each result against its tool's outputSchema.
  const { tools } = await client.listTools();
  const call = (name, input, control) => client.callTool({ name, arguments: input }, undefined, control);
  return { site, client, tools, call, protocolErrors };
}

export async function connect(t, ...options) {
  return connectAt(await makeSite(t), ...options);
}

export function textOf(result) {
  assert.deepEqual(result.content.map((part) => part.type), ['text']);
  return result.content[0].text;
}
