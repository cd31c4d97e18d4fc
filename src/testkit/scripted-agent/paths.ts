/** Relative to HOME. Each conversation is `<id>.jsonl` in it. */
export const STATE_FOLDER = '.scripted-agent';

/** A JSON list of the folders that `--ask-trust` does not ask about, nor about anything under them. */
export const TRUSTED_FILE = `${STATE_FOLDER}/trusted.json`;
