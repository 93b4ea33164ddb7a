/** schema/plugin.json describes these, and holds the same defaults. */
export interface ISettings {
  refreshSeconds: number;
  warnAtMinutes: number[];
  saveAtWarnings: boolean;
  unusedMinutes: number;
  showStatusItem: boolean;
}

/** For a front end with no setting registry. */
export const DEFAULTS: ISettings = {
  refreshSeconds: 1,
  warnAtMinutes: [15, 5],
  saveAtWarnings: true,
  unusedMinutes: 30,
  showStatusItem: true
};
