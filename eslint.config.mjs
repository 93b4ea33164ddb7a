import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

export default defineConfig({
  files: ['src/**/*.{ts,tsx}'],
  extends: [js.configs.recommended, typescript.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    curly: 'error',
    eqeqeq: 'error',
    'no-restricted-syntax': [
      'error',
      {
        selector: ':matches(JSXIdentifier, Identifier)[name=/innerHTML$/i]',
        message: "Users' text stays text."
      }
    ]
  }
});
