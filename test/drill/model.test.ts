import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { SUMMARY } from '../../src/testkit/model/conversation.ts';
import { keywordScript } from '../../src/testkit/model/keywords.ts';
import type { ModelRequest, Reply, Script } from '../../src/testkit/model/script.ts';
import { type ScriptedModel, startModel } from '../../src/testkit/model/server.ts';

const LS = { command: 'ls' };

/** One conversation in each format: a question, a command, its output, and a new message beside a reminder. */
const FORMATS = [
  {
    path: '/v1/messages?beta=true',
    shell: 'Bash',
    aside: { tools: [] },
    body: {
      model: 'm',
      stream: true,
      system: [{ text: 'Be brief.' }],
      tools: [{ name: 'Bash' }],
      messages: [
        { role: 'user', content: 'List it' },
        { role: 'assistant', content: [{ type: 'tool_use', name: 'Bash', input: LS }] },
        {
          role: 'user',
          content: [
            { type: 'tool_result', content: 'a.txt' },
            { type: 'text', text: '<system-reminder>Today</system-reminder>' },
            { type: 'text', text: '<pasted_content id="1">\nThanks\n</pasted_content>' },
          ],
        },
      ],
    },
  },
  {
    path: '/v1/responses',
    shell: 'exec_command',
    aside: { text: { format: { type: 'json_schema' } } },
    body: {
      model: 'm',
      instructions: 'Be brief.',
      tools: [{ type: 'namespace', name: 'functions', tools: [{ type: 'function', name: 'exec_command' }] }],
      input: [
        { role: 'user', content: [{ text: 'List it' }] },
        { type: 'function_call', name: 'exec_command', arguments: '{"cmd":"ls"}' },
        { type: 'function_call_output', output: 'a.txt' },
        { role: 'user', content: [{ text: 'Thanks' }] },
        { role: 'user', content: [{ text: '<environment_context>Today</environment_context>' }] },
      ],
    },
  },
  {
    path: '/v1/chat/completions',
    shell: 'bash',
    aside: { tools: [{ function: { name: 'session_title' } }] },
    body: {
      model: 'm',
      stream: true,
      tools: [{ function: { name: 'bash' } }],
      messages: [
        { role: 'system', content: 'Be brief.' },
        { role: 'user', content: 'List it' },
        {
          role: 'assistant',
          content: null,
          tool_calls: [{ function: { name: 'bash', arguments: '{"command":"ls"}' } }],
        },
        { role: 'tool', content: 'a.txt' },
        { role: 'user', content: '<current_datetime>Today</current_datetime>\n\nThanks' },
      ],
    },
  },
  {
    path: '/v1beta/models/m:streamGenerateContent?alt=sse',
    asidePath: '/v1beta/models/m:generateContent',
    shell: 'run_shell_command',
    aside: {},
    body: {
      systemInstruction: { parts: [{ text: 'Be brief.' }] },
      tools: [{ functionDeclarations: [{ name: 'run_shell_command' }] }],
      contents: [
        { role: 'user', parts: [{ text: 'List it' }] },
        { role: 'model', parts: [{ functionCall: { name: 'run_shell_command', args: LS } }] },
        { role: 'user', parts: [{ functionResponse: { response: { output: 'a.txt' } } }] },
        { role: 'user', parts: [{ text: 'Thanks' }, { text: '<hook_context>Today</hook_context>' }] },
      ],
    },
  },
];

describe.each(FORMATS)('$path', ({ path, asidePath = path, body, shell, aside }) => {
  test('gives the script the same request, and runs its command with the shell tool on offer', async () => {
    const model = await serve(() => ({ kind: 'run', command: 'make all' }));
    const answer = await (await post(model, path, body)).text();
    expect(model.requests).toEqual([
      {
        system: expect.stringMatching(/^Be brief\..*Today/s),
        history: [
          { role: 'user', text: 'List it' },
          { role: 'assistant', text: 'ls' },
        ],
        input: 'Thanks',
        newest: 'Thanks',
        toolResult: 'a.txt',
        conversation: null,
        model: 'm',
        tools: [shell],
      },
    ]);
    expect(answer).toMatch(new RegExp(`"name":"${shell}".*make all`, 's'));
  });

  test('answers a side request without the script', async () => {
    const model = await serve(() => ({ kind: 'fail', error: 'server' }));
    expect(await (await post(model, asidePath, { ...body, ...aside })).text()).toContain('Scripted work');
    expect(model.requests).toEqual([]);
  });

  test('streams until the promise settles', async () => {
    let finish = (): void => {};
    const until = new Promise<void>((resolve) => {
      finish = resolve;
    });
    const model = await serve(() => ({ kind: 'say', text: 'Opening', until }));
    let text = '';
    for await (const chunk of (await post(model, path, body)).body ?? []) {
      text += Buffer.from(chunk).toString();
      if (text.includes('Line 1')) finish();
    }
    expect(text).toMatch(/Opening.*Line 1.*(message_stop|response\.completed|\[DONE\]|STOP)/s);
  });

  test.each<[Reply, number]>([
    [{ kind: 'fail', error: 'auth' }, 401],
    [{ kind: 'fail', error: 'server' }, 500],
    [{ kind: 'cap', resetsAt: Date.now() + 60_000 }, 429],
  ])('sends %j as HTTP %i', async (reply, status) => {
    expect((await post(await serve(() => reply), path, body)).status).toBe(status);
  });

  test("shows a script's own error to the program", async () => {
    const response = await post(await serve(() => Promise.reject(new Error('no such task'))), path, body);
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining('no such task')]);
  });
});

test('a failed message stays in the input, but a compacted one does not', async () => {
  const model = await serve(keywordScript);
  await say(model, 'FAIL:auth', 'continue');
  await say(model, 'old', `In short: ${SUMMARY}`, 'new');
  expect(model.requests).toMatchObject([{ input: 'FAIL:auth\n\ncontinue', newest: 'continue' }, { input: 'new' }]);
});

test('closing cuts off a hang', async () => {
  const model = await serve(keywordScript);
  const outcome = say(model, 'HANG').catch(() => 'cut off');
  await vi.waitFor(() => expect(model.requests).toHaveLength(1), 10_000);
  await model.close();
  expect(await outcome).toBe('cut off');
});

test('a request that is no JSON, or for another path, is refused', async () => {
  const model = await serve(keywordScript);
  expect((await fetch(`${model.url}/v1/messages`, { method: 'POST', body: '{' })).status).toBe(400);
  expect((await post(model, '/v1/embeddings', {})).status).toBe(404);
});

describe('keywordScript', () => {
  const replyTo = (newest: string): Reply => keywordScript({ newest, toolResult: null } as ModelRequest);

  test.each<[string, Reply]>([
    ['[drover 7 from ann] RUN:echo SAY:no \nmore', { kind: 'run', command: 'echo SAY:no' }],
    ['first\nSAY:two words', { kind: 'say', text: 'two words' }],
    ['BACKGROUND:make', { kind: 'run', command: 'make', background: true }],
    ['FAIL:credit please', { kind: 'fail', error: 'credit' }],
    ['now HANG', { kind: 'hang' }],
    ['CHANGE the HANGAR', { kind: 'say', text: 'Noted.' }],
  ])('%j', (text, reply) => {
    expect(replyTo(text)).toEqual(reply);
  });

  test('refuses a bad argument', () => {
    expect(() => replyTo('FAIL:badly')).toThrow('expected one of overloaded');
    expect(() => replyTo('CAP:soon')).toThrow('expected a number of seconds');
  });
});

async function serve(script: Script): Promise<ScriptedModel> {
  const model = await startModel(script);
  onTestFinished(model.close);
  return model;
}

function post(model: ScriptedModel, path: string, body: object): Promise<Response> {
  return fetch(model.url + path, { method: 'POST', body: JSON.stringify(body) });
}

function say(model: ScriptedModel, ...texts: string[]): Promise<Response> {
  const messages = texts.map((content) => ({ role: 'user', content }));
  return post(model, '/v1/messages', { model: 'm', tools: [{ name: 'Bash' }], messages });
}
