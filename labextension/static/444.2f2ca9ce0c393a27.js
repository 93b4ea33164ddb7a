"use strict";(self.rspackChunkjupyterlab_gpu=self.rspackChunkjupyterlab_gpu||[]).push([[444],{26(o,e,r){var t=r(27),a=r.n(t),p=r(28),n=(r.n(p))()(a());n.push([o.id,`/* The styles of the sidebar's panel, its status bar item, its banner and its view of missed output. */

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
  max-width: min(640px, 90vw);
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

.jp-gpu-DialogText {
  max-width: 480px;
}

.jp-gpu-DialogText p {
  margin: 0 0 8px;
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
  gap: 8px;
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
  align-items: center;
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
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
}

.jp-gpu-Holder small {
  grid-column: 2 / -1;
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

/* Missed output: the list in the panel, and the tab that View opens */

.jp-gpu-Offers {
  margin: 0;
  padding: 0;
  list-style: none;
}

.jp-gpu-Offers li {
  padding-bottom: 12px;
}

.jp-gpu-Offers :is(strong, code) {
  display: block;
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: pre;
}

.jp-gpu-Offers .jp-Button {
  margin: 0 4px 4px 0;
  border: var(--jp-border-width) solid var(--jp-border-color1);
  background: var(--jp-layout-color2);
  color: var(--jp-ui-font-color1);
  cursor: pointer;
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
`,""]),r.d(e,{},{A:n})},29(o,e,r){var t=r(27),a=r.n(t),p=r(28),n=(r.n(p))()(a());n.push([o.id,`/* The panel's list of unsaved edits. */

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
`,""]),r.d(e,{},{A:n})},30(o,e,r){var t=r(27),a=r.n(t),p=r(28),n=(r.n(p))()(a());n.push([o.id,`/* The note on variables that came along. */
`,""]),r.d(e,{},{A:n})},28(o){o.exports=function(o){var e=[];return e.toString=function(){return this.map(function(e){var r="",t=void 0!==e[5];return e[4]&&(r+="@supports (".concat(e[4],") {")),e[2]&&(r+="@media ".concat(e[2]," {")),t&&(r+="@layer".concat(e[5].length>0?" ".concat(e[5]):""," {")),r+=o(e),t&&(r+="}"),e[2]&&(r+="}"),e[4]&&(r+="}"),r}).join("")},e.i=function(o,r,t,a,p){"string"==typeof o&&(o=[[null,o,void 0]]);var n={};if(t)for(var i=0;i<this.length;i++){var l=this[i][0];null!=l&&(n[l]=!0)}for(var s=0;s<o.length;s++){var d=[].concat(o[s]);t&&n[d[0]]||(void 0!==p&&(void 0===d[5]||(d[1]="@layer".concat(d[5].length>0?" ".concat(d[5]):""," {").concat(d[1],"}")),d[5]=p),r&&(d[2]&&(d[1]="@media ".concat(d[2]," {").concat(d[1],"}")),d[2]=r),a&&(d[4]?(d[1]="@supports (".concat(d[4],") {").concat(d[1],"}"),d[4]=a):d[4]="".concat(a)),e.push(d))}},e}},27(o){o.exports=function(o){return o[1]}},20(o){var e=[];function r(o){for(var r=-1,t=0;t<e.length;t++)if(e[t].identifier===o){r=t;break}return r}function t(o,t){for(var a={},p=[],n=0;n<o.length;n++){var i=o[n],l=t.base?i[0]+t.base:i[0],s=a[l]||0,d="".concat(l," ").concat(s);a[l]=s+1;var u=r(d),c={css:i[1],media:i[2],sourceMap:i[3],supports:i[4],layer:i[5]};if(-1!==u)e[u].references++,e[u].updater(c);else{var g=function(o,e){var r=e.domAPI(e);return r.update(o),function(e){e?(e.css!==o.css||e.media!==o.media||e.sourceMap!==o.sourceMap||e.supports!==o.supports||e.layer!==o.layer)&&r.update(o=e):r.remove()}}(c,t);t.byIndex=n,e.splice(n,0,{identifier:d,updater:g,references:1})}p.push(d)}return p}o.exports=function(o,a){var p=t(o=o||[],a=a||{});return function(o){o=o||[];for(var n=0;n<p.length;n++){var i=r(p[n]);e[i].references--}for(var l=t(o,a),s=0;s<p.length;s++){var d=r(p[s]);0===e[d].references&&(e[d].updater(),e.splice(d,1))}p=l}}},22(o){var e={};o.exports=function(o,r){var t=function(o){if(void 0===e[o]){var r=document.querySelector(o);if(window.HTMLIFrameElement&&r instanceof window.HTMLIFrameElement)try{r=r.contentDocument.head}catch(o){r=null}e[o]=r}return e[o]}(o);if(!t)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");t.appendChild(r)}},24(o){o.exports=function(o){var e=document.createElement("style");return o.setAttributes(e,o.attributes),o.insert(e,o.options),e}},23(o,e,r){o.exports=function(o){var e=r.nc;e&&o.setAttribute("nonce",e)}},21(o){o.exports=function(o){if("u"<typeof document)return{update:function(){},remove:function(){}};var e=o.insertStyleElement(o);return{update:function(r){var t,a,p;t="",r.supports&&(t+="@supports (".concat(r.supports,") {")),r.media&&(t+="@media ".concat(r.media," {")),(a=void 0!==r.layer)&&(t+="@layer".concat(r.layer.length>0?" ".concat(r.layer):""," {")),t+=r.css,a&&(t+="}"),r.media&&(t+="}"),r.supports&&(t+="}"),(p=r.sourceMap)&&"u">typeof btoa&&(t+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(p))))," */")),o.styleTagTransform(t,e,o.options)},remove:function(){var o;null===(o=e).parentNode||o.parentNode.removeChild(o)}}}},25(o){o.exports=function(o,e){if(e.styleSheet)e.styleSheet.cssText=o;else{for(;e.firstChild;)e.removeChild(e.firstChild);e.appendChild(document.createTextNode(o))}}},19(o,e,r){var t=r(20),a=r.n(t),p=r(21),n=r.n(p),i=r(22),l=r.n(i),s=r(23),d=r.n(s),u=r(24),c=r.n(u),g=r(25),f=r.n(g),j=r(26),m={};m.styleTagTransform=f(),m.setAttributes=d(),m.insert=l().bind(null,"head"),m.domAPI=n(),m.insertStyleElement=c(),a()(j.A,m),j.A&&j.A.locals&&j.A.locals;var v=r(29),h={};h.styleTagTransform=f(),h.setAttributes=d(),h.insert=l().bind(null,"head"),h.domAPI=n(),h.insertStyleElement=c(),a()(v.A,h),v.A&&v.A.locals&&v.A.locals;var b=r(30),x={};x.styleTagTransform=f(),x.setAttributes=d(),x.insert=l().bind(null,"head"),x.domAPI=n(),x.insertStyleElement=c(),a()(b.A,x),b.A&&b.A.locals&&b.A.locals}}]);