/** The small React components that the panel's sections share. */

import { Clipboard } from '@jupyterlab/apputils';
import { Button, caretDownIcon, checkIcon, copyIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

const NEARLY_FULL = 0.9;

/** A section that folds, with a heading in capitals like those of JupyterLab's own side panels. */
export function Section({ title, children }: React.PropsWithChildren<{ title: string }>) {
  return (
    <details className="jp-gpu-Section" open>
      <summary>
        <caretDownIcon.react tag="span" />
        <h2 aria-label={title}>{title.toUpperCase().replace('GPUS', 'GPUs')}</h2>
      </summary>
      {children}
    </details>
  );
}

export function LabelledValue({ label, children }: React.PropsWithChildren<{ label: string }>) {
  return (
    <div className="jp-gpu-Fact" data-label={label}>
      <span>{label}</span>
      <span>{children}</span>
    </div>
  );
}

interface IMeterProps {
  label: string;
  text: string;
  used: number | null;
  limit: number | null;
  /** Whether to draw attention to it. By default, when it is nearly full. */
  urgent?: boolean;
}

/** A labelled value, with a bar where there is a limit to measure it against. */
export function Meter({ label, text, used, limit, urgent }: IMeterProps) {
  const share = used !== null && limit ? Math.min(1, used / limit) : null;
  return (
    <>
      <LabelledValue label={label}>{text}</LabelledValue>
      {share !== null && (
        <div
          className="jp-gpu-Meter"
          data-urgent={urgent ?? share >= NEARLY_FULL}
          role="meter"
          aria-label={label}
          aria-valuenow={Math.round(share * 100)}
          aria-valuetext={text}
        >
          <div style={{ width: `${share * 100}%` }} />
        </div>
      )}
    </>
  );
}

/** A command for the user's terminal, with a button that copies it. */
export function CommandToCopy({ command }: { command: string }) {
  const [copied, setCopied] = React.useState<string | null>(null);
  const icon = copied === command ? checkIcon : copyIcon;
  const copy = () => {
    // Only a secure page, as one on this computer is, has the newer interface.
    const copying = navigator.clipboard?.writeText(command) ?? Promise.reject(new Error());
    void copying.catch(() => Clipboard.copyToSystem(command)).then(() => setCopied(command));
  };
  return (
    <div className="jp-gpu-Command">
      <code>{command}</code>
      <Button minimal title="Copy the command" aria-label="Copy the command" onClick={copy}>
        <icon.react tag="span" />
      </Button>
    </div>
  );
}

export function Warning({ children }: React.PropsWithChildren) {
  return <p className="jp-gpu-Warning">{children}</p>;
}

export function Note({ children }: React.PropsWithChildren) {
  return <p className="jp-gpu-Note">{children}</p>;
}
