import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { keepPlace } from './place.ts';
import { signIn } from './token.ts';

const PROBLEMS = {
  'signed in': '',
  wrong: 'That is not the token of this dashboard.',
  'no answer': 'drover does not answer.',
};

/** It gives way to the page as soon as the feed is let in, also when another tab has signed in. */
export function SignIn(): VNode {
  const field = useRef<HTMLInputElement>(null);
  const [problem, setProblem] = useState('');
  useEffect(keepPlace, []);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    setProblem(PROBLEMS[await signIn(field.current?.value ?? '')]);
  };
  return (
    <main class="overview welcome">
      <h2>Sign in to drover</h2>
      <p class="muted">
        Open the address that <code>drover web</code> printed, or paste it here.
      </p>
      <form onSubmit={submit}>
        <input ref={field} type="password" aria-label="Address or token" placeholder="Address or token" autofocus />
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
      <p class="refusal" role="alert">
        {problem}
      </p>
    </main>
  );
}
