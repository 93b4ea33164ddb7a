/** The panel's "Unsaved edits" section. */

import * as React from 'react';

import { Documents } from '../documents';
import { Section } from './components';

export function UnsavedSection({ documents }: { documents: Documents }) {
  return documents.unsaved.length ? (
    <Section title="Unsaved edits">{documents.unsaved.join(', ')}</Section>
  ) : null;
}
