/** The user's settings. schema/plugin.json describes each one, and holds the same defaults. */

export interface ISettings {
  refreshSeconds: number;
  warnAtMinutes: number[];
  saveAtWarnings: boolean;
  unusedMinutes: number;
  showStatusItem: boolean;
}

/** What applies until the user's settings have loaded, or where there is no setting registry. */
export const DEFAULTS: ISettings = {
  refreshSeconds: 1,
  warnAtMinutes: [15, 5],
  saveAtWarnings: true,
  unusedMinutes: 30,
  showStatusItem: true
};
