import { type Place, placeAt } from '../../system/links.ts';
import { Shared } from './hooks.ts';

/** What is open. It is in the address, so a link is all that it takes to open something, and Back closes it. */
export const place = new Shared<Place>({});

export function followAddress(): void {
  const fragment = location.hash || (sessionStorage.getItem('wanted') ?? '');
  sessionStorage.removeItem('wanted');
  history.replaceState(history.state ?? 'entered', '', `/${fragment}`);
  place.set(placeAt(location.hash));
  addEventListener('hashchange', () => {
    history.replaceState(history.state ?? 'followed', '');
    place.set(placeAt(location.hash));
  });
}

/** While the person signs in, the printed address may be opened in this one's place. Returns how to stop. */
export function keepPlace(): () => void {
  sessionStorage.setItem('wanted', location.hash);
  return () => sessionStorage.removeItem('wanted');
}

/** Closes what is open, and leaves no step in the history that would open it again on Back. */
export function leave(): void {
  if (history.state === 'followed') history.back();
  else {
    history.replaceState('entered', '', '/');
    place.set({});
  }
}
