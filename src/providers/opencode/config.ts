import { join } from 'node:path';
import { DroverError } from '../../system/errors.ts';
import type { LaunchRequest } from '../provider.ts';
import { isObject, type JsonObject, mergeJson, parseJson } from '../shared/json.ts';
import { allowedPrefixes, asksNothing, MCP_SERVER, usersValue } from '../shared/launching.ts';

/** Settings for this launch alone, which OpenCode lays over the user's files. */
export function config(request: LaunchRequest): unknown {
  const own = parseJson(usersValue(request.env, 'OPENCODE_CONFIG_CONTENT') || '{}');
  if (!isObject(own)) {
    throw new DroverError(
      'usage',
      'OPENCODE_CONFIG_CONTENT is not a plain JSON object, so drover cannot add to it.',
      'Remove any comments from it, or move it to a file named by OPENCODE_CONFIG.',
    );
  }
  const { mcp } = request;
  const ours = {
    permission: permission(request),
    // From this a sandbox learns which cloud's login it needs.
    ...(request.permissions === 'sandbox' && request.model !== null && { model: request.model }),
    ...(request.role !== null && { instructions: [join(request.dir, 'role.md')] }),
    ...(mcp && { mcp: { [MCP_SERVER]: { type: 'local', command: [mcp.command, ...mcp.args] } } }),
  };
  return mergeJson(ours, own);
}

/** Left alone, OpenCode edits and runs commands without asking. Of the rules that match, the last one holds. */
function permission(request: LaunchRequest): JsonObject {
  const always = { [`${MCP_SERVER}_*`]: 'allow', ...(request.noAsk && { question: 'deny' }) };
  if (asksNothing(request)) return always;
  const otherwise = request.noAsk ? 'deny' : 'ask';
  const allowed = allowedPrefixes(request).map((prefix) => [`${prefix} *`, 'allow']);
  return {
    ...always,
    bash: { '*': otherwise, ...Object.fromEntries(allowed) },
    ...(request.permissions === 'ask' && { edit: otherwise }),
    ...(request.noAsk && { external_directory: 'deny', doom_loop: 'deny' }),
  };
}
