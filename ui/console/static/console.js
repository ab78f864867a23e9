import * as comments from "./comments.js";
import * as forms from "./forms.js";
import * as live from "./live.js";
import { localize } from "./page.js";
import * as pointer from "./pointer.js";
import * as steps from "./steps.js";
import * as typed from "./typed.js";

// Storage, unlike a cookie, belongs to one port. It holds this browser's latest session path, so that a
// bookmark or a typed address leads on to the same page there.
const base = document.querySelector("base")?.getAttribute("href");
const remembered = localStorage.getItem("base");
if (base) {
  localStorage.setItem("base", base);
} else if (remembered && "resume" in document.body.dataset && !location.pathname.startsWith(remembered)) {
  location.replace(remembered + location.pathname.replace(/^\/(s\/[^/]*\/)?/, "") + location.search);
}

localize(document);
live.start();
forms.start();
pointer.start();
typed.start();
comments.start();
steps.start();
