import { installIfStale } from '../../scripts/install.mjs';

export default function setup(): void {
  installIfStale(import.meta.dirname, ['--ignore-scripts']);
}
