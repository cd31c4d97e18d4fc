import type { Context } from '../../agents/context.ts';
import { type MessageView, readInbox, sendMessages, viewMessage } from '../../mail/mailbox.ts';
import { listAgents } from '../../store/agents.ts';
import { isReviewer } from '../../store/reviews.ts';
import type { Agent, Message, Team } from '../../store/schema.ts';
import { DroverError } from '../../system/errors.ts';
import { scopedTeam } from '../tasks/scope.ts';
import { shortName } from '../workspace/layout.ts';
import { writeFolder } from './folder.ts';

export interface MailFilter {
  of?: string | undefined;
  last?: number | undefined;
}

/** Oldest first: the mail of `of`, else a member's own, else the whole team's. */
export async function readTeamMail(
  ctx: Context,
  name: string,
  { of, last }: MailFilter,
): Promise<{ team: Team; owners: Agent[]; messages: MessageView[] }> {
  const team = await scopedTeam(ctx, name);
  const members = await listAgents(ctx.db, { team: name });
  const owner =
    of === undefined ? members.find((member) => member.name === ctx.caller?.name) : findMember(team, members, of);
  let query = ctx.db.selectFrom('messages').selectAll().where('team', '=', name).where('status', '!=', 'withdrawn');
  query = query.where('createdAt', '>=', team.createdAt).orderBy('seq', 'desc');
  const stored = owner
    ? await readInbox(ctx, owner.name, last === undefined ? {} : { last })
    : (await (last === undefined ? query : query.limit(last)).execute()).reverse();
  return { team, owners: owner ? [owner] : members, messages: stored.map(viewMessage) };
}

/** Sends to one member or, with `to` null, to every running member but the sender and the reviewer. */
export async function sendTeamMail(
  ctx: Context,
  name: string,
  to: string | null,
  text: string,
  type: string | undefined,
): Promise<Message[]> {
  const team = await scopedTeam(ctx, name);
  const members = await listAgents(ctx.db, { team: name });
  const recipients =
    to === null
      ? members.filter(
          (member) => member.wanted === 'running' && member.name !== ctx.caller?.name && !isReviewer(member),
        )
      : [findMember(team, members, to)];
  if (recipients.length === 0) throw new DroverError('refused', `team ${name} has no running member to send that to.`);
  const names = recipients.map((member) => member.name);
  const messages = await sendMessages(ctx, names, text, type ?? (to === null ? 'broadcast' : 'status'));
  await writeFolder(ctx, name);
  return messages;
}

/** By its whole name, or by the part after the team's. */
function findMember(team: Team, members: readonly Agent[], wanted: string): Agent {
  const member = members.find(({ name }) => name === wanted || name === `${team.name}-${wanted}`);
  if (member) return member;
  const known = members.map(({ name }) => shortName(team.name, name)).join(', ');
  throw new DroverError(
    'usage',
    `team ${team.name} has no member ${JSON.stringify(wanted)}.`,
    `Its members: ${known || 'none'}`,
  );
}
