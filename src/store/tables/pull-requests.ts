/** What is stored about a team's one pull request. It is first set before anything is pushed. */
export interface StoredPullRequest {
  /** Null until GitHub has given it. */
  url: string | null;
  /** The git remote that has its branch. */
  remote?: string;
  /** The work that its branch and its text were last brought up to. */
  commit?: string;
  /** The commit that drover last saw onto its branch. */
  head?: string;
  /** Every title that drover has given it. Any other is a person's. */
  titles?: string[];
  /** drover's last text. It went into a comment if a person had edited the one before. */
  text?: { digest: string; inComment: boolean };
  /** How often in a row it could not be opened or updated. */
  failures?: number;
  ended?: 'merged' | 'closed' | undefined;

  // The rest is for `--follow-pr`.
  /** The budget: each head of the branch whose feedback became tasks. */
  rounds?: string[];
  /** There was more feedback after the last round. */
  spent?: boolean;
  /** The tasks that its feedback became. */
  tasks?: string[];
  /** The remarks that a person has been told of instead, since their authors' rights could not be found out. */
  passedOver?: string[];
  /** Set for as long as it cannot be followed. `told` once a person has been alerted. */
  trouble?: { text: string; since: number; retryAt: number; rateLimited: boolean; told: boolean } | undefined;
}
