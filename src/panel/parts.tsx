import { caretDownIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

const NEARLY_FULL = 0.9;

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

export function Fact({ label, children }: React.PropsWithChildren<{ label: string }>) {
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

/** A fact, with a bar where there is a limit to measure it against. */
export function Meter({ label, text, used, limit, urgent }: IMeterProps) {
  const share = used !== null && limit ? Math.min(1, used / limit) : null;
  return (
    <>
      <Fact label={label}>{text}</Fact>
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

export function Warning({ children }: React.PropsWithChildren) {
  return <p className="jp-gpu-Warning">{children}</p>;
}

export function Note({ children }: React.PropsWithChildren) {
  return <p className="jp-gpu-Note">{children}</p>;
}
