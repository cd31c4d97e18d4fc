import type { Environment, RecordSource } from '../../providers/provider.ts';
import { readScreen } from '../../providers/screens/rules.ts';
import { findAgent } from '../../store/agents.ts';
import type { Agent, Placement } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { waitFor } from '../../system/clock.ts';
import { messageOf } from '../../system/errors.ts';
import { agentDir } from '../../system/home.ts';
import { type ProcessInfo, processTable } from '../../system/process-table.ts';
import { family, isAlive, isInteractiveShell, startedBeforeBoot } from '../../system/processes.ts';
import { keepOnly } from '../../system/recent.ts';
import { signal } from '../../system/run.ts';
import { countControlKeys } from '../../system/tmux/control-keys.ts';
import { capturePane, type Frame, listPanes, type Pane } from '../../system/tmux/panes.ts';
import { witnessedCrash } from '../../system/tmux/witness.ts';
import type { Context } from '../context.ts';
import { withRecords } from '../dialogs/identity.ts';
import { loadEnvironment } from '../launch/environment.ts';
import { launchMark, witnessPath } from '../launch/marks.ts';
import type { Probes } from './probes.ts';
import type { Evidence, LiveEvidence } from './verdict.ts';

/** Reading the whole process table is the dearest probe, and only a tool's CPU time and pids come from it. */
const PROCESS_TABLE_TTL_MS = { usual: 1000, working: 5000 };
/** How long tmux is given to learn the status of a process that has ended. */
const REAP_MS = 1000;

/** One agent, with all that is needed to look at it and type into its pane. */
export interface AgentHandle {
  ctx: Context;
  observer: Observer;
  agent: Agent;
}

/** Gathers evidence about agents. It remembers only what makes the next look cheaper or shows a screen changing. */
export class Observer {
  readonly #seen = new Map<
    string,
    { pane: Pane; env: Environment; shown: string | null; changed: LiveEvidence['changed'] }
  >();
  #table: { at: number; processes: ProcessInfo[] } | null = null;

  /** Only an observer that goes on looking has a use for `probes`. */
  constructor(
    private readonly ctx: Context,
    private readonly probes?: Probes,
  ) {}

  /** Never throws: what cannot be found out is doubt. `listed` saves asking tmux, and may be a moment old. */
  async look(agent: Agent, listed?: readonly Pane[] | null): Promise<Evidence> {
    const { placement } = agent;
    if (placement?.generation !== agent.generation) {
      return agent.pending
        ? { kind: 'doubt', reason: 'it is being launched' }
        : { kind: 'ended', status: null, signal: null };
    }
    try {
      if (isElsewhere(this.ctx.db, agent)) return await this.ctx.ask(agent.host, 'look', { name: agent.name });
      const pane = this.#paneIn(listed ?? null, agent);
      // A dead pane stays dead, so even an old listing can be believed about that.
      const end = pane?.pid === placement.process.pid && !placement.exit ? endOf(pane) : null;
      if (end) return end;
      const evidence =
        pane && !pane.death && isAlive(placement.process) ? await this.#see(agent, placement, pane) : null;
      const afresh = (): Promise<Evidence | null> => this.#lookAfresh(agent, placement);
      // One slow look can use up the whole wait, so a last one reads the exit status that tmux has collected since.
      const settled = evidence ?? (await waitFor(afresh, REAP_MS, 10)) ?? (await afresh());
      return settled ?? { kind: 'doubt', reason: 'its process and its pane disagree on whether it has ended' };
    } catch (error) {
      return { kind: 'doubt', reason: messageOf(error) };
    }
  }

  keepOnly(names: ReadonlySet<string>): void {
    keepOnly(names, this.#seen);
    this.probes?.keepOnly(names);
  }

  protected tagOf(agent: Agent): string {
    return launchMark(this.ctx.home, agent);
  }

  protected environmentOf(agent: Agent): Environment {
    return loadEnvironment(this.ctx.home, agent.name);
  }

  #paneIn(panes: readonly Pane[] | null, agent: Agent): Pane | undefined {
    const tag = this.tagOf(agent);
    return panes?.find((pane) => pane.id === agent.placement?.pane && pane.tag === tag);
  }

  /** Null while the process and the pane have yet to agree. */
  async #lookAfresh(agent: Agent, placement: Placement): Promise<Evidence | null> {
    if (placement.exit) return { kind: 'ended', ...placement.exit };
    const tmux = this.ctx.tmux(agent.socket);
    // The capture and the listing are asked for together, so that one tmux client serves both.
    const early = isAlive(placement.process) ? capturePane(tmux, placement.pane).catch(() => undefined) : undefined;
    const [panes, frame] = await Promise.all([listPanes(tmux), early]);
    const pane = this.#paneIn(panes, agent);
    const alive = isAlive(placement.process);
    if (!pane) return this.#missing(agent, placement, panes ?? [], alive);
    if (alive) return pane.death ? null : this.#see(agent, placement, pane, frame);
    if (pane.pid !== placement.process.pid) return this.#endedInLentPane(agent, placement);
    const end = endOf(pane);
    // tmux can miss a child's end, and then never collects its status unless it is told again.
    if (!end) signal(pane.serverPid, 'SIGCHLD');
    return end;
  }

  /** In a person's own pane, only the drover that is its parent sees its exit status, and stores it shortly. */
  async #endedInLentPane(agent: Agent, { parent, generation }: Placement): Promise<Evidence | null> {
    const aboutToSay = isAlive(parent ?? null);
    const stored = parent && (await findAgent(this.ctx.db, agent.name))?.placement;
    if (stored?.generation === generation && stored.exit) return { kind: 'ended', ...stored.exit };
    return aboutToSay ? null : { kind: 'gone', cause: 'process' };
  }

  async #missing(agent: Agent, placement: Placement, panes: readonly Pane[], alive: boolean): Promise<Evidence> {
    const seen = this.#seen.get(agent.name)?.pane;
    const { endsUnattached, sessionId } = seen?.tag === this.tagOf(agent) ? seen : placement;
    if (panes[0]?.serverPid === placement.serverPid) {
      const destroyed = endsUnattached === 'destroy-unattached' && !panes.some((pane) => pane.sessionId === sessionId);
      return { kind: 'gone', cause: destroyed ? endsUnattached : 'pane' };
    }
    const sawCrash = await this.ctx.tmux(agent.socket).watch.sawCrash(placement.serverPid);
    if (sawCrash || witnessedCrash(witnessPath(this.ctx.home, agent.name), placement.serverPid))
      return { kind: 'gone', cause: 'server-crash' };
    if (alive) return { kind: 'doubt', reason: 'its tmux server cannot be reached, but its process lives' };
    const rebooted = placement.process.start && startedBeforeBoot(placement.process);
    return { kind: 'gone', cause: rebooted ? 'reboot' : (endsUnattached ?? 'server') };
  }

  /** Null if its process ends during the look. */
  async #see(agent: Agent, placement: Placement, listed: Pane, captured?: Frame): Promise<LiveEvidence | null> {
    const provider = this.ctx.provider(agent.provider);
    const composerless = provider.screen.composerless ?? false;
    const tmux = this.ctx.tmux(agent.socket);
    const [pane, frame] = await Promise.all([countControlKeys(tmux, listed), captured ?? capturePane(tmux, listed.id)]);
    const now = Date.now();

    let seen = this.#seen.get(agent.name);
    if (seen?.pane.tag !== pane.tag) {
      const changed = { earliest: pane.activityAt, latest: Math.min(now, pane.activityAt + 1000) };
      seen = { pane, env: this.environmentOf(agent), shown: null, changed };
      this.#seen.set(agent.name, seen);
    }
    // A space at the end of a line shows only in the cursor.
    const shown = `${frame.cursor.x} ${frame.ansi}`;
    if (seen.shown !== null && seen.shown !== shown) seen.changed = { earliest: now, latest: now };
    seen.shown = shown;
    seen.pane = pane;

    const root = processTable.one(placement.process.pid);
    if (!root) return null;
    const descendants = family(placement.process, this.#processes(agent, now)).slice(1);
    const source: RecordSource = {
      cwd: agent.spec.cwd,
      env: seen.env,
      dir: agentDir(this.ctx.home, agent.name),
      pids: placement.shared ? [] : [placement.process.pid, ...descendants.map(({ pid }) => pid)],
      conversation: agent.conversation,
      launchedAt: agent.launchedAt,
    };
    const records = (await provider.readRecords?.(source)) ?? {};
    // A program's own helpers share its process group, and use CPU just to draw a spinner.
    const tools = descendants.filter(({ group }) => composerless || group !== root.group);
    return {
      kind: 'alive',
      pane,
      reading: await withRecords(readScreen(provider.screen, frame, now), provider, source, records),
      records,
      source: provider.readRecords ? source : null,
      composerless,
      changed: seen.changed,
      intruder: intruderOf(root, descendants, composerless),
      toolCpuMs: tools.reduce((sum, { cpuMs }) => sum + cpuMs, 0),
      probeFailure: this.probes?.failure(agent, pane) ?? null,
    };
  }

  #processes({ state, launchedAt, spec }: Agent, now: number): ProcessInfo[] {
    const { usual, working } = PROCESS_TABLE_TTL_MS;
    // A working agent's tools matter only to the stall clock, once its own processes are in the table.
    const patient = state === 'working' && (this.#table?.at ?? 0) > launchedAt + working;
    const stall = spec.stall ?? this.ctx.config.timings.stall;
    const ttl = patient ? Math.max(usual, Math.min(working, stall / 20)) : usual;
    if (!this.#table || Math.abs(now - this.#table.at) > ttl) {
      this.#table = { at: now, processes: processTable.all() };
    }
    return this.#table.processes;
  }
}

/** Null until tmux has collected the status of the pane's process. */
function endOf({ death, diedAt, activityAt }: Pane): Evidence | null {
  const at = diedAt || activityAt;
  return death && (death.status !== null || death.signal !== null) ? { kind: 'ended', ...death, at } : null;
}

/** A dead or suspended agent leaves its composer on screen, so the terminal is asked who has it. */
function intruderOf(
  root: ProcessInfo,
  descendants: readonly ProcessInfo[],
  composerless: boolean,
): LiveEvidence['intruder'] {
  if (root.suspended) return 'suspended';
  if (isInteractiveShell(processTable.argv(root.foreground))) return 'shell';
  if (root.foreground === root.group) return null;
  return composerless && descendants.some(({ group }) => group === root.foreground) ? null : 'other';
}
