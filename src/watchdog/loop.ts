import { existsSync } from 'node:fs';
import type { Context } from '../agents/context.ts';
import { updateHost } from '../store/hosts.ts';
import { record } from '../store/journal.ts';
import { redactError } from '../store/redaction.ts';
import type { Host } from '../store/schema.ts';
import { openAttempts } from '../store/tasks.ts';
import { atomically } from '../store/transaction.ts';
import { waitFor } from '../system/clock.ts';
import { EXIT_TO_UPGRADE } from '../system/daemon.ts';
import { describeError, EXIT } from '../system/errors.ts';
import { Herd } from './agent/herd.ts';
import { needsWatching } from './agent/schedule.ts';
import type { Watch } from './agent/situation.ts';
import { Alarm, onWakeFile } from './alarm.ts';
import { periodicDuties } from './duties/index.ts';
import { HEARTBEAT_MS } from './heartbeat.ts';
import { InstallWatch } from './install-watch.ts';
import { Jobs } from './jobs.ts';
import { recordGap, releaseLock } from './lock.ts';
import { LockWatch } from './lock-watch.ts';
import { advanceTeam, teamNeedsWatching } from './team/act.ts';
import { TaskClock } from './team/task-clock.ts';
import { type PeriodicDuty, readWorld, type World, WorldReader } from './world.ts';

/** tmux says when a pane dies, but not when it prints, so it is polled this often. Each agent adds to the cost. */
const POLL_MS = { eager: 60, least: 250, perAgent: 1, most: 400 };
/** The store is read this often even if nothing wakes the loop, since a wake-up can be missed. */
const REREAD_MS = 2000;
/** A pause this long between two passes means that the machine slept, or the clock was set. */
const GAP_MS = 5000;
/** How long the watchdog stays with nothing to watch, since one command often follows another. */
const LINGER_MS = 3000;
/** How long keys that are under way are given before the watchdog leaves. */
const DRAIN_MS = 3000;
/** Agents lost this long before the watchdog ended are restored too: a machine shuts down in no fixed order. */
const SHUTDOWN_MS = 120_000;

/** The watchdog's loop. An event only wakes it, and it reads the world again. It holds the lock from the start. */
export class Loop {
  readonly #ctx: Context;
  readonly #service: boolean;
  readonly #alarm = new Alarm();
  readonly #jobs = new Jobs(
    () => this.#changed(),
    async (name, error) => {
      const at = new Date().toISOString();
      console.error(`${at} ${name}: ${describeError(await redactError(this.#ctx.db, error))}`);
    },
  );
  readonly #clock = new TaskClock();
  readonly #watch: Watch;
  readonly #reader: WorldReader;
  readonly #herd: Herd;
  readonly #install: InstallWatch;
  readonly #lock: LockWatch;
  readonly #duties: { duty: PeriodicDuty; dueAt: number; busy: boolean }[];
  /** Teams whose next steps have not been worked out since the store last changed. */
  readonly #unadvanced = new Set<string>();
  #world: World | null = null;
  #dirty = true;
  #readAt = 0;
  #beatAt = Date.now();
  #passAt: number;
  #neededAt = Date.now();
  /** A time in which the watchdog could not act, until that is stored. No team takes a step meanwhile. */
  #gap: { from: number; to: number; journaled: boolean } | null = null;

  /** `before` is the host's row as the last watchdog left it. */
  constructor(ctx: Context, before: Host, service: boolean, extraDuties: PeriodicDuty[]) {
    this.#ctx = ctx;
    this.#service = service;
    this.#passAt = before.heartbeatAt ?? Date.now();
    const restoreAfter = service ? this.#passAt - SHUTDOWN_MS : null;
    this.#watch = { watchingSince: Date.now(), restoreAfter };
    const events = { tmuxChanged: () => this.#alarm.ring(), storeChanged: () => this.#changed() };
    this.#reader = new WorldReader(ctx.db, ctx.home.host, () => ctx.config.prices);
    this.#herd = new Herd(ctx, this.#jobs, this.#reader, this.#watch, events);
    this.#install = new InstallWatch(ctx);
    this.#lock = new LockWatch(ctx);
    const duties = [...periodicDuties(ctx, this.#watch), ...extraDuties];
    this.#duties = duties.map((duty) => ({ duty, dueAt: 0, busy: false }));
  }

  /** Returns the exit status. Jobs may still be running then, and each can be cut off anywhere. */
  async run(): Promise<number> {
    const watcher = onWakeFile(this.#ctx.home.dir, () => this.#changed());
    for (;;) {
      // A full disk or an outage passes, and must not end the watch.
      const status = await this.#pass().catch((error: unknown) => this.#jobs.noteFailure('loop', error));
      if (typeof status === 'number') {
        watcher?.close();
        return status;
      }
      await this.#alarm.sleep(this.#pollMs());
    }
  }

  #changed(): void {
    this.#dirty = true;
    this.#alarm.ring();
  }

  async #pass(): Promise<number | null> {
    const ctx = this.#ctx;
    if (!existsSync(ctx.home.dir)) return 0;
    const now = Date.now();
    const changed = this.#dirty;
    if (changed || Math.abs(now - this.#readAt) >= REREAD_MS) {
      await this.#reread(now, changed);
      const status = await this.#leaveIfDue(now);
      if (status !== null) return status;
    }
    const world = this.#world as World;
    const lockedSince = this.#lock.check(now);
    if (lockedSince !== null) this.#noteGap(lockedSince, now);
    else if (this.#gap) this.#jobs.start('gap', () => this.#closeGap(world));
    this.#herd.survey(() => this.#world as World, this.#pollMs());
    for (const name of this.#gap ? [] : this.#unadvanced) {
      if (!this.#jobs.isFree(`team ${name}`)) continue;
      this.#unadvanced.delete(name);
      this.#jobs.start(`team ${name}`, async () => {
        await advanceTeam({ ctx, jobs: this.#jobs, clock: this.#clock, world }, name);
        if (this.#unadvanced.has(name)) this.#alarm.ring();
        return false;
      });
    }
    this.#runDuties(world, now, changed);
    if (Math.abs(now - this.#beatAt) >= HEARTBEAT_MS) {
      this.#beatAt = now;
      // As a job, since it may have to wait for the store.
      this.#jobs.start('beat', async () => {
        await this.#beat(now).catch((error: unknown) => this.#jobs.noteFailure('loop', error));
        return false;
      });
    }
    return null;
  }

  async #beat(now: number): Promise<void> {
    const { db, home, config } = this.#ctx;
    await this.#reader.beat(now);
    for (const { name, message } of this.#jobs.takeLastingFailures(config.timings.tick)) {
      const text = `the watchdog keeps failing at "${name}", and goes on trying: ${message}`;
      await record(db, { host: home.host }, { event: 'watchdog-error', text });
    }
  }

  /** Time in which the watchdog was asleep, dead or locked out of the store counts against no agent and no task. */
  #noteGap(from: number, to: number, journaled = false): void {
    this.#watch.watchingSince = to;
    this.#gap = { from: this.#gap?.from ?? from, to, journaled };
  }

  async #closeGap({ agents }: World): Promise<void> {
    const { db, home } = this.#ctx;
    const gap = this.#gap;
    if (!gap) return;
    this.#herd.refresh(true);
    await atomically(db, async (tx) => {
      if (!gap.journaled) await recordGap(tx, home.host, gap.from, gap.to);
      const attempts = await openAttempts(tx, { host: home.host });
      const own = attempts.filter((attempt) => agents.some(({ name }) => name === attempt.agent));
      await this.#clock.skip(tx, own, gap.to - gap.from);
      await updateHost(tx, home.host, { heartbeatAt: Date.now() });
    });
    this.#lock.clear();
    // It may have grown while this waited for the store.
    this.#gap = this.#gap && this.#gap !== gap ? { ...this.#gap, from: gap.to } : null;
  }

  async #reread(now: number, changed: boolean): Promise<void> {
    const first = this.#world === null;
    const [last, gap] = [this.#passAt, now - this.#passAt];
    this.#passAt = now;
    // Taking the watchdog's lock has journaled the time since the last watchdog.
    if (gap > GAP_MS + REREAD_MS) this.#noteGap(last, now, first);
    else if (!first && gap < -GAP_MS) {
      this.#watch.watchingSince = now;
      this.#herd.refresh(true);
    }
    this.#dirty = false;
    const world = await this.#reader.read();
    if (changed) this.#herd.storeChanged();
    if (world !== this.#world) {
      this.#herd.keepOnly(world);
      this.#clock.keepOnly(world.attempts.values());
    }
    this.#world = world;
    this.#readAt = now;
    for (const team of world.teams) if (teamNeedsWatching(this.#ctx, world, team)) this.#unadvanced.add(team.name);
    if (this.#install.reloadConfig()) this.#herd.refresh(false);
  }

  #runDuties(world: World, now: number, changed: boolean): void {
    for (const entry of this.#duties) {
      const { duty } = entry;
      if (changed && duty.onChange) entry.dueAt = 0;
      if ((now < entry.dueAt && entry.dueAt - now <= duty.everyMs) || !this.#jobs.isFree(duty.name)) continue;
      entry.dueAt = now + duty.everyMs;
      this.#jobs.start(duty.name, async () => {
        entry.busy = (await duty.run(world)) === true;
        return false;
      });
    }
  }

  #pollMs(): number {
    const { eager, least, perAgent, most } = POLL_MS;
    return this.#isEager() ? eager : Math.min(most, least + perAgent * (this.#world?.agents.length ?? 0));
  }

  /** Whether to poll fast: an agent is just starting, or a worker with no task in hand is about to be free for one. */
  #isEager(): boolean {
    const world = this.#world;
    const isAwaited = ({ name, state, since, slot, pending }: World['agents'][number]): boolean =>
      state === 'starting'
        ? !pending && Date.now() - since < 10_000
        : state === 'working' && (slot ?? 0) > 0 && world?.attempts.get(name)?.phase !== 'working';
    return world?.agents.some(isAwaited) ?? false;
  }

  async #leaveIfDue(now: number): Promise<number | null> {
    const { db, home } = this.#ctx;
    const world = this.#world as World;
    if (world.host.watchdog?.pid !== process.pid) return EXIT.refused;
    const stopped = world.host.mode === 'stopped';
    if (stopped || this.#install.isOutdated()) {
      await waitFor(() => !this.#jobs.names.some((name) => name.startsWith('agent ')), DRAIN_MS, 20);
      await releaseLock(db, home.host, stopped ? 'a person stopped it' : 'drover was upgraded', this.#hasWork(world));
      return stopped ? 0 : EXIT_TO_UPGRADE;
    }
    const busy = this.#jobs.names.length > 0 || this.#duties.some((entry) => entry.busy);
    if (this.#service || busy || this.#hasWork(world)) this.#neededAt = now;
    if (Math.abs(now - this.#neededAt) < LINGER_MS) return null;
    // In one transaction, so that a command either is seen here or finds the lock free and starts another watchdog.
    return atomically(db, async (tx) => {
      if (this.#hasWork(await readWorld(tx, home.host))) return null;
      await releaseLock(tx, home.host, 'there is nothing left to watch', false);
      return 0;
    });
  }

  #hasWork(world: World): boolean {
    return world.agents.some(needsWatching) || world.teams.some((team) => teamNeedsWatching(this.#ctx, world, team));
  }
}
