export { verifyBase } from './baseline.ts';
