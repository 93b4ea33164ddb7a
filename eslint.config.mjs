import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

export default defineConfig({
  files: ['src/**/*.{ts,tsx}', 'tests/typescript/*.ts'],
  extends: [js.configs.recommended, typescript.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    curly: 'error',
    eqeqeq: 'error',
    '@typescript-eslint/no-floating-promises': [
      'error',
      // The test runner awaits these itself.
      {
        allowForKnownSafeCalls: [{ from: 'package', package: 'node:test', name: ['suite', 'test'] }]
      }
    ],
    'no-restricted-syntax': [
      'error',
      {
        selector: ':matches(JSXIdentifier, Identifier)[name=/innerHTML$/i]',
        message: "Users' text stays text."
      }
    ]
  }
});
