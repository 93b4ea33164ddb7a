"use strict";(self.rspackChunkjupyterlab_gpu=self.rspackChunkjupyterlab_gpu||[]).push([[209],{26(r,o,e){var t=e(27),p=e.n(t),a=e(28),n=(e.n(a))()(p());n.push([r.id,`/* The styles of the sidebar's panel, its status bar item, its banner and its dialogs. */

.jp-gpu-Panel {
  --jp-gpu-load-color: var(--jp-accent-color1);
  --jp-gpu-memory-color: var(--jp-brand-color1);

  min-width: var(--jp-sidebar-min-width);
  overflow-y: auto !important; /* Lumino hides every widget's overflow */
  outline: none;
  color: var(--jp-ui-font-color1);
  background: var(--jp-layout-color1);
  font-size: var(--jp-ui-font-size1);
  font-variant-numeric: tabular-nums;
}

.jp-gpu-Panel [data-link='offline'] {
  opacity: 0.6;
}

.jp-gpu-Panel :is(summary, button):focus-visible,
.jp-gpu-StatusItem:focus-visible {
  outline: 2px solid var(--jp-brand-color1);
  outline-offset: -2px;
}

/* Sections, drawn like those of JupyterLab's own side panels */

.jp-gpu-Section {
  padding: 0 12px;
}

.jp-gpu-Section[open] {
  padding-bottom: 10px;
}

.jp-gpu-Section > summary {
  display: flex;
  align-items: center;
  gap: 4px;
  height: 24px;
  margin: 0 -12px;
  padding: 0 4px;
  border-bottom: var(--jp-border-width) solid var(--jp-toolbar-border-color);
  box-shadow: var(--jp-toolbar-box-shadow);
  list-style: none;
  cursor: pointer;
}

.jp-gpu-Section[open] > summary {
  margin-bottom: 8px;
}

.jp-gpu-Section > summary::-webkit-details-marker {
  display: none;
}

.jp-gpu-Section > summary svg {
  display: block;
}

.jp-gpu-Section:not([open]) > summary svg {
  transform: rotate(-90deg);
}

.jp-gpu-Section h2 {
  margin: 0;
  font-size: var(--jp-ui-font-size0);
  font-weight: bold;
}

/* Labelled values and meters */

.jp-gpu-Fact {
  display: flex;
  justify-content: space-between;
  gap: 12px;
  line-height: 20px;
}

.jp-gpu-Fact > :first-child {
  flex: none;
  color: var(--jp-ui-font-color2);
}

.jp-gpu-Fact > :last-child {
  overflow-wrap: anywhere;
  text-align: right;
}

.jp-gpu-Meter {
  height: 4px;
  margin-bottom: 4px;
  overflow: hidden;
  border-radius: var(--jp-border-radius);
  background: var(--jp-layout-color2);
}

.jp-gpu-Meter > div {
  height: 100%;
  background: var(--jp-gpu-memory-color);
}

.jp-gpu-Meter[data-urgent='true'] > div {
  background: var(--jp-warn-color1);
}

.jp-gpu-Note,
.jp-gpu-Panel small {
  margin: 0;
  color: var(--jp-ui-font-color2);
  font-size: var(--jp-ui-font-size0);
}

.jp-gpu-Warning {
  margin: 6px 0;
  padding: 4px 8px;
  overflow-wrap: anywhere;
  border-left: 3px solid var(--jp-warn-color1);
  background: var(--jp-layout-color2);
}

.jp-gpu-Panel > [role='status'] > .jp-gpu-Warning {
  margin: 6px 12px;
}

.jp-gpu-Text {
  margin: 4px 0;
  overflow-wrap: anywhere;
}

.jp-gpu-Buttons {
  display: flex;
  gap: 6px;
  max-width: 320px;
  margin-top: 6px;
}

.jp-gpu-Buttons > button.jp-Button {
  flex: 1;
  height: 26px;
  padding: 0 8px;
  border: var(--jp-border-width) solid var(--jp-border-color1);
  border-radius: var(--jp-border-radius);
  color: var(--jp-ui-font-color1);
  background: var(--jp-layout-color1);
  font-size: var(--jp-ui-font-size1);
  white-space: nowrap;
  cursor: pointer;
}

.jp-gpu-Buttons > button.jp-Button:hover {
  background: var(--jp-layout-color2);
}

.jp-gpu-Empty {
  padding: 24px 12px;
  overflow-wrap: anywhere;
  color: var(--jp-ui-font-color2);
  text-align: center;
}

.jp-gpu-Empty h3 {
  margin: 8px 0;
  color: var(--jp-ui-font-color1);
  font-size: var(--jp-ui-font-size2);
  font-weight: normal;
}

/* Why the job cannot be reached: in the panel, and in the banner */

.jp-gpu-Notice {
  overflow-wrap: anywhere;
}

.jp-gpu-Panel .jp-gpu-Notice {
  padding: 10px 12px;
}

.jp-gpu-Notice h3 {
  margin: 0;
  font-size: var(--jp-ui-font-size1);
}

.jp-gpu-Notice p,
.jp-gpu-Banner p {
  margin: 4px 0 0;
}

.jp-gpu-Command {
  display: flex;
  align-items: center;
  justify-content: space-between;
  gap: 4px;
  margin-top: 6px;
  padding: 2px 2px 2px 8px;
  border: var(--jp-border-width) solid var(--jp-border-color2);
  background: var(--jp-cell-editor-background);
}

.jp-gpu-Command code {
  font-family: var(--jp-code-font-family);
  user-select: all;
}

.jp-gpu-Command .jp-Button {
  flex: none;
  cursor: pointer;
}

.jp-gpu-Command svg {
  display: block;
}

.jp-gpu-BannerHost {
  position: fixed !important; /* Lumino positions every widget */
  z-index: 1000; /* under dialogs and notifications */
  bottom: 36px;
  left: 50%;
  width: max-content;
  max-width: min(600px, 90vw);
  overflow: visible !important;
  transform: translateX(-50%);
}

.jp-gpu-Banner {
  display: flex;
  align-items: start;
  gap: 16px;
  padding: 10px 12px;
  border: var(--jp-border-width) solid var(--jp-border-color1);
  border-left: 4px solid var(--jp-warn-color1);
  border-radius: var(--jp-border-radius);
  box-shadow: var(--jp-elevation-z6);
  color: var(--jp-ui-font-color1);
  background: var(--jp-layout-color1);
  font-family: var(--jp-ui-font-family);
  font-size: var(--jp-ui-font-size1);
}

/* Most outages are over in a moment, and need no banner. */
.jp-gpu-Banner[data-state='offline'] {
  animation: 2s step-end jp-gpu-appear;
}

@keyframes jp-gpu-appear {
  from {
    visibility: hidden;
  }

  to {
    visibility: hidden;
  }
}

.jp-gpu-Banner .jp-gpu-Buttons {
  flex-direction: column;
  margin: 0;
}

.jp-gpu-Banner .jp-gpu-Buttons > button.jp-Button {
  flex: none;
}

.jp-gpu-unsaved {
  overflow-wrap: anywhere;
  font-weight: bold;
}

/* Dialogs */

.jp-gpu-DialogText {
  max-width: 480px;
}

.jp-gpu-DialogText p {
  margin: 0 0 8px;
}

.jp-gpu-DialogText .jp-gpu-Command {
  margin-bottom: 8px;
}

.jp-gpu-DialogText a {
  color: var(--jp-content-link-color);
}

/* Cards */

.jp-gpu-Cards,
.jp-gpu-Columns {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(min(220px, 100%), 1fr));
  gap: 8px;
}

.jp-gpu-Columns {
  gap: 0 24px;
}

.jp-gpu-Card {
  padding: 6px 8px;
  border: var(--jp-border-width) solid var(--jp-border-color2);
  border-radius: var(--jp-border-radius);
}

.jp-gpu-Card header {
  display: flex;
  flex-wrap: wrap;
  align-items: baseline;
  justify-content: space-between;
  gap: 0 8px;
  line-height: 20px;
}

.jp-gpu-Card h3 {
  margin: 0;
  font-family: var(--jp-code-font-family);
  font-size: var(--jp-ui-font-size1);
}

.jp-gpu-Card header p {
  width: 100%;
  margin: 0 0 2px;
  overflow-wrap: anywhere;
}

.jp-gpu-Chart {
  margin: 2px 0;
}

.jp-gpu-Chart svg {
  display: block;
  box-sizing: border-box;
  width: 100%;
  height: 44px;
  border: var(--jp-border-width) solid var(--jp-border-color2);
}

.jp-gpu-load {
  --jp-gpu-color: var(--jp-gpu-load-color);
}

.jp-gpu-memory {
  --jp-gpu-color: var(--jp-gpu-memory-color);
}

.jp-gpu-Chart path {
  fill: none;
  stroke: var(--jp-gpu-color);
  stroke-width: 1.5;
  vector-effect: non-scaling-stroke;
}

.jp-gpu-Chart path.jp-mod-area {
  opacity: 0.2;
  fill: var(--jp-gpu-color);
  stroke: none;
}

.jp-gpu-Chart figcaption {
  display: flex;
  flex-wrap: wrap;
  gap: 0 8px;
  color: var(--jp-ui-font-color2);
  font-size: var(--jp-ui-font-size0);
  line-height: 18px;
  white-space: nowrap;
}

.jp-gpu-Chart figcaption > :first-child {
  flex: 1;
}

/* The keys differ in shape too, for those who cannot tell the colours apart. */
.jp-gpu-Chart figcaption > [class]::before {
  content: '';
  display: inline-block;
  width: 8px;
  margin-right: 3px;
  border-top: 2px solid var(--jp-gpu-color);
  vertical-align: middle;
}

.jp-gpu-Chart figcaption > .jp-gpu-load::before {
  border-top-width: 8px;
}

/* Who holds the memory */

.jp-gpu-Holders {
  margin: 0 -12px;
  padding: 0;
  list-style: none;
}

.jp-gpu-Holders li {
  display: grid;
  grid-template-columns: minmax(0, 1fr) 28px;
  align-items: start;
}

.jp-gpu-Holders li:hover {
  background: var(--jp-layout-color2);
}

.jp-gpu-Holder {
  display: grid;
  grid-template-columns: 16px minmax(0, 1fr) auto;
  align-items: start;
  gap: 0 6px;
  padding: 3px 2px 3px 12px;
  border: none;
  color: inherit;
  background: none;
  font: inherit;
  text-align: left;
}

.jp-gpu-Holders button {
  cursor: pointer;
}

.jp-gpu-Holders svg {
  display: block;
}

.jp-gpu-Holders .jp-Button {
  width: 24px;
  min-width: 0;
  height: 24px;
  padding: 4px;
}

.jp-gpu-Holder-name {
  display: -webkit-box;
  overflow: hidden;
  overflow-wrap: anywhere;
  -webkit-box-orient: vertical;
  -webkit-line-clamp: 2;
}

.jp-gpu-Holder small {
  grid-column: 2 / -1;
  overflow-wrap: anywhere;
}

/* Ports */

.jp-gpu-Ports {
  margin: 0 -12px;
  padding: 0;
  list-style: none;
}

.jp-gpu-Port {
  display: grid;
  grid-template-columns: 5.5ch minmax(0, 1fr) 16px;
  align-items: start;
  gap: 0 8px;
  box-sizing: border-box;
  width: 100%;
  padding: 3px 12px;
  border: none;
  overflow-wrap: anywhere;
  color: inherit;
  background: none;
  font: inherit;
  text-align: left;
}

button.jp-gpu-Port:hover {
  background: var(--jp-layout-color2);
  cursor: pointer;
}

.jp-gpu-Port b {
  white-space: nowrap;
}

.jp-gpu-Port svg {
  display: block;
}

.jp-gpu-Port small {
  grid-column: 2 / -1;
}

.jp-gpu-Port small.jp-mod-warn {
  margin: 1px 0;
  padding-left: 5px;
  border-left: 3px solid var(--jp-warn-color1);
  color: var(--jp-ui-font-color1);
}

.jp-gpu-MorePorts > summary {
  margin-bottom: 4px;
  color: var(--jp-ui-font-color2);
  cursor: pointer;
}

/* The status bar */

.jp-gpu-StatusItem {
  display: flex;
  align-items: center;
  gap: 4px;
  height: var(--jp-statusbar-height);
  padding: 0 4px;
  border: none;
  background: none;
  font-variant-numeric: tabular-nums;
  white-space: nowrap;
  cursor: pointer;
}

.jp-gpu-StatusItem:hover {
  background: var(--jp-layout-color3);
}

.jp-gpu-StatusItem svg {
  display: block;
}

.jp-gpu-StatusItem[data-urgent='true'] {
  box-shadow: inset 0 -2px var(--jp-warn-color1);
}

.jp-gpu-MenuBarItem {
  display: flex;
  align-items: center;
  margin: 0 8px;
}

.jp-gpu-MenuBarItem .jp-gpu-StatusItem {
  height: 24px;
}

/* JupyterLab 4.0's settings page gives the default of a list's entry as "[object Object]". */
.jp-inputFieldWrapper:has(> [id*='jupyterlab-gpu:plugin_warnAtMinutes']) ~ .jp-FormGroup-default {
  display: none;
}
`,""]),e.d(o,{},{A:n})},29(r,o,e){var t=e(27),p=e.n(t),a=e(28),n=(e.n(a))()(p());n.push([r.id,`/* The panel's list of unsaved edits. */

.jp-gpu-Unsaved {
  margin: 0;
  padding: 0;
  list-style: none;
  text-align: left;
}

.jp-gpu-Unsaved li {
  padding-bottom: 12px;
  overflow-wrap: anywhere;
}

.jp-gpu-Unsaved .jp-Button {
  margin: 4px 4px 0 0;
  border: var(--jp-border-width) solid var(--jp-border-color1);
  background: var(--jp-layout-color2);
  color: var(--jp-ui-font-color1);
  cursor: pointer;
}
`,""]),e.d(o,{},{A:n})},30(r,o,e){var t=e(27),p=e.n(t),a=e(28),n=(e.n(a))()(p());n.push([r.id,`/* Missed output: the list in the panel, and the tab that View opens. */

.jp-gpu-Offers {
  margin: 0;
  padding: 0;
  list-style: none;
}

.jp-gpu-Offers li {
  padding-bottom: 12px;
}

.jp-gpu-Offers strong {
  display: block;
  overflow-wrap: anywhere;
}

.jp-gpu-Offers code {
  display: block;
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: pre;
}

.jp-gpu-Offers .jp-Button,
.jp-Button.jp-gpu-PutAll {
  margin: 0 4px 4px 0;
  border: var(--jp-border-width) solid var(--jp-border-color1);
  background: var(--jp-layout-color2);
  color: var(--jp-ui-font-color1);
  cursor: pointer;
}

.jp-Button.jp-gpu-PutAll {
  margin-bottom: 12px;
}

.jp-gpu-MissedView {
  overflow: auto;
  padding: 12px;
}

.jp-gpu-MissedView > pre {
  margin: 0 0 12px;
  padding: 8px;
  background: var(--jp-cell-editor-background);
  color: var(--jp-content-font-color1);
  font-family: var(--jp-code-font-family);
  font-size: var(--jp-code-font-size);
  white-space: pre-wrap;
}
`,""]),e.d(o,{},{A:n})},31(r,o,e){var t=e(27),p=e.n(t),a=e(28),n=(e.n(a))()(p());n.push([r.id,`/* The note on variables that came along. */

.jp-gpu-Variables {
  display: flex;
  align-items: start;
  justify-content: space-between;
  gap: 16px;
  padding: 6px 12px;
  border-bottom: var(--jp-border-width) solid var(--jp-border-color1);
  border-left: 4px solid var(--jp-brand-color1);
  color: var(--jp-ui-font-color1);
  background: var(--jp-layout-color1);
  font-size: var(--jp-ui-font-size1);
}

.jp-gpu-Variables[data-warns='true'] {
  border-left-color: var(--jp-warn-color1);
}

.jp-gpu-Variables-lines {
  flex: auto;
  max-height: 25vh;
  overflow-y: auto;
  overflow-wrap: anywhere;
}

.jp-gpu-Variables p {
  margin: 3px 0;
}

.jp-gpu-Variables > button.jp-Button {
  flex: none;
  height: 24px;
  color: var(--jp-ui-font-color1);
  background: var(--jp-layout-color2);
  line-height: 24px;
  cursor: pointer;
}
`,""]),e.d(o,{},{A:n})},28(r){r.exports=function(r){var o=[];return o.toString=function(){return this.map(function(o){var e="",t=void 0!==o[5];return o[4]&&(e+="@supports (".concat(o[4],") {")),o[2]&&(e+="@media ".concat(o[2]," {")),t&&(e+="@layer".concat(o[5].length>0?" ".concat(o[5]):""," {")),e+=r(o),t&&(e+="}"),o[2]&&(e+="}"),o[4]&&(e+="}"),e}).join("")},o.i=function(r,e,t,p,a){"string"==typeof r&&(r=[[null,r,void 0]]);var n={};if(t)for(var i=0;i<this.length;i++){var l=this[i][0];null!=l&&(n[l]=!0)}for(var s=0;s<r.length;s++){var u=[].concat(r[s]);t&&n[u[0]]||(void 0!==a&&(void 0===u[5]||(u[1]="@layer".concat(u[5].length>0?" ".concat(u[5]):""," {").concat(u[1],"}")),u[5]=a),e&&(u[2]&&(u[1]="@media ".concat(u[2]," {").concat(u[1],"}")),u[2]=e),p&&(u[4]?(u[1]="@supports (".concat(u[4],") {").concat(u[1],"}"),u[4]=p):u[4]="".concat(p)),o.push(u))}},o}},27(r){r.exports=function(r){return r[1]}},20(r){var o=[];function e(r){for(var e=-1,t=0;t<o.length;t++)if(o[t].identifier===r){e=t;break}return e}function t(r,t){for(var p={},a=[],n=0;n<r.length;n++){var i=r[n],l=t.base?i[0]+t.base:i[0],s=p[l]||0,u="".concat(l," ").concat(s);p[l]=s+1;var d=e(u),g={css:i[1],media:i[2],sourceMap:i[3],supports:i[4],layer:i[5]};if(-1!==d)o[d].references++,o[d].updater(g);else{var c=function(r,o){var e=o.domAPI(o);return e.update(r),function(o){o?(o.css!==r.css||o.media!==r.media||o.sourceMap!==r.sourceMap||o.supports!==r.supports||o.layer!==r.layer)&&e.update(r=o):e.remove()}}(g,t);t.byIndex=n,o.splice(n,0,{identifier:u,updater:c,references:1})}a.push(u)}return a}r.exports=function(r,p){var a=t(r=r||[],p=p||{});return function(r){r=r||[];for(var n=0;n<a.length;n++){var i=e(a[n]);o[i].references--}for(var l=t(r,p),s=0;s<a.length;s++){var u=e(a[s]);0===o[u].references&&(o[u].updater(),o.splice(u,1))}a=l}}},22(r){var o={};r.exports=function(r,e){var t=function(r){if(void 0===o[r]){var e=document.querySelector(r);if(window.HTMLIFrameElement&&e instanceof window.HTMLIFrameElement)try{e=e.contentDocument.head}catch(r){e=null}o[r]=e}return o[r]}(r);if(!t)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");t.appendChild(e)}},24(r){r.exports=function(r){var o=document.createElement("style");return r.setAttributes(o,r.attributes),r.insert(o,r.options),o}},23(r,o,e){r.exports=function(r){var o=e.nc;o&&r.setAttribute("nonce",o)}},21(r){r.exports=function(r){if("u"<typeof document)return{update:function(){},remove:function(){}};var o=r.insertStyleElement(r);return{update:function(e){var t,p,a;t="",e.supports&&(t+="@supports (".concat(e.supports,") {")),e.media&&(t+="@media ".concat(e.media," {")),(p=void 0!==e.layer)&&(t+="@layer".concat(e.layer.length>0?" ".concat(e.layer):""," {")),t+=e.css,p&&(t+="}"),e.media&&(t+="}"),e.supports&&(t+="}"),(a=e.sourceMap)&&"u">typeof btoa&&(t+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(a))))," */")),r.styleTagTransform(t,o,r.options)},remove:function(){var r;null===(r=o).parentNode||r.parentNode.removeChild(r)}}}},25(r){r.exports=function(r,o){if(o.styleSheet)o.styleSheet.cssText=r;else{for(;o.firstChild;)o.removeChild(o.firstChild);o.appendChild(document.createTextNode(r))}}},19(r,o,e){var t=e(20),p=e.n(t),a=e(21),n=e.n(a),i=e(22),l=e.n(i),s=e(23),u=e.n(s),d=e(24),g=e.n(d),c=e(25),j=e.n(c),f=e(26),m={};m.styleTagTransform=j(),m.setAttributes=u(),m.insert=l().bind(null,"head"),m.domAPI=n(),m.insertStyleElement=g(),p()(f.A,m),f.A&&f.A.locals&&f.A.locals;var v=e(29),h={};h.styleTagTransform=j(),h.setAttributes=u(),h.insert=l().bind(null,"head"),h.domAPI=n(),h.insertStyleElement=g(),p()(v.A,h),v.A&&v.A.locals&&v.A.locals;var b=e(30),x={};x.styleTagTransform=j(),x.setAttributes=u(),x.insert=l().bind(null,"head"),x.domAPI=n(),x.insertStyleElement=g(),p()(b.A,x),b.A&&b.A.locals&&b.A.locals;var y=e(31),w={};w.styleTagTransform=j(),w.setAttributes=u(),w.insert=l().bind(null,"head"),w.domAPI=n(),w.insertStyleElement=g(),p()(y.A,w),y.A&&y.A.locals&&y.A.locals}}]);