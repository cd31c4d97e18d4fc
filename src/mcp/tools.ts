import { mailTools } from './mail.ts';
import { statusTools } from './status.ts';
import { subagentTools } from './subagents.ts';
import { taskTools } from './tasks.ts';
import type { Tool } from './tool.ts';

/** Every tool runs unasked, so nothing here may answer a dialog, start or stop an agent, merge or force. */
export const TOOLS: readonly Tool[] = [...mailTools, ...statusTools, ...taskTools, ...subagentTools];
