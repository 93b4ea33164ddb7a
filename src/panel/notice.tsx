/** Why the job cannot be reached and what to do, as the panel and the banner show it. */

import * as React from 'react';

import { INotice } from '../session/notice';
import { CommandToCopy } from './components';

export function NoticeText({ notice }: { notice: INotice }) {
  return (
    <div className="jp-gpu-Notice">
      <h3>{notice.headline}</h3>
      {notice.details.length > 0 && <p>{notice.details.join(' ')}</p>}
      {notice.command && <CommandToCopy command={notice.command} />}
    </div>
  );
}
