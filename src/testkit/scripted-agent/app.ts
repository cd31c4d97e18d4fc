import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Agent } from './agent.ts';
import { Composer } from './composer.ts';
import type { Key } from './keys.ts';
import type { Options } from './options.ts';
import { TRUSTED_FILE } from './paths.ts';
import { openTerminal, paint } from './terminal.ts';
import { Transcript } from './transcript.ts';
import { drawFrame, type Question, SPINNER_FRAME_MS } from './view.ts';

const TRUST_LIST = join(homedir(), TRUSTED_FILE);

/** Turns keys into actions, with the hazards of the real programs kept on purpose. */
export class App {
  private readonly agent: Agent;
  private readonly composer = new Composer();
  private question: Question | null = null;
  private losesNextEnter = false;
  private paintDue = false;

  constructor(private readonly options: Options) {
    this.agent = new Agent(options, new Transcript(options.conversation, options.resume), {
      show: () => this.show(),
      allows: (command) => this.ask('Run this command?', command),
    });
  }

  async start(): Promise<void> {
    openTerminal((key) => this.press(key));
    process.on('exit', () => this.agent.quit());
    process.stdout.on('resize', () => this.show());
    setInterval(() => this.agent.turn && !this.question && this.show(), SPINNER_FRAME_MS);

    const folder = process.cwd();
    if (this.options.askTrust && !isTrusted(folder)) {
      if (!(await this.ask('Do you trust this folder?', folder))) process.exit(1);
      trust(folder);
    }
    if (this.options.prompt) this.agent.send(this.options.prompt);
    this.show();
  }

  private press(key: Key): void {
    if (this.question) this.pressInQuestion(this.question, key);
    else this.pressInComposer(key);
    this.show();
  }

  /** A paste is dropped, so the Enter that follows it approves. */
  private pressInQuestion(question: Question, key: Key): void {
    if (key.name === 'up' || key.name === 'down') question.yesSelected = key.name === 'up';
    else if (key.name === 'enter') question.answer(question.yesSelected);
    else if (key.name === 'escape') question.answer(false);
    else if (key.name === 'text' && ['1', '2'].includes(key.text)) question.answer(key.text === '1');
  }

  private pressInComposer(key: Key): void {
    switch (key.name) {
      case 'text':
        this.composer.type(key.text);
        break;
      case 'paste':
        this.composer.paste(key.text);
        this.losesNextEnter = this.options.dropEnter;
        break;
      case 'backspace':
        this.composer.backspace();
        break;
      case 'clear':
        this.composer.take();
        break;
      case 'escape':
        this.agent.interrupt();
        break;
      case 'enter':
        if (!this.losesNextEnter) this.submit(this.composer.take());
        this.losesNextEnter = false;
        break;
    }
  }

  private submit(text: string): void {
    if (text.trim() === '/exit') process.exit(0);
    if (text.startsWith('!')) void this.agent.runDirectly(text.slice(1));
    else if (text.startsWith('/')) this.agent.transcript.add('note', `Unknown command: ${text.split(/\s/)[0]}`);
    else if (text.trim()) this.agent.send(text);
  }

  private ask(title: string, detail: string): Promise<boolean> {
    return new Promise((resolve) => {
      const answer = (yes: boolean): void => {
        this.question = null;
        resolve(yes);
      };
      this.question = { title, detail, yesSelected: true, answer };
      this.show();
    });
  }

  /** Paints once what is under way has settled, so that no frame shows a state in between. */
  private show(): void {
    if (this.paintDue) return;
    this.paintDue = true;
    setImmediate(() => {
      this.paintDue = false;
      const { agent, question, composer, options } = this;
      const { columns, rows } = process.stdout;
      paint(drawFrame({ agent, question, draft: composer.shown, model: options.model }, columns, rows));
    });
  }
}

function isTrusted(folder: string): boolean {
  return trustedFolders().some((trusted) => join(folder, '/').startsWith(join(trusted, '/')));
}

function trust(folder: string): void {
  writeFileSync(TRUST_LIST, JSON.stringify([...trustedFolders(), folder]));
}

function trustedFolders(): string[] {
  return existsSync(TRUST_LIST) ? JSON.parse(readFileSync(TRUST_LIST, 'utf8')) : [];
}
