// Runs before any script of a page or a frame, with the time of day and the largest DOM to report.
(timeOfDay, maxDom) => {
  const { setTimeout, clearTimeout, Date: RealDate, Promise } = window;
  const realFrame = requestAnimationFrame.bind(window);
  const realNow = RealDate.now;
  const realElapsed = performance.now.bind(performance);

  // The clock stands still while a script runs, so each look at it moves it a little, or a busy
  // wait would never end.
  const skew = window === top ? timeOfDay - realNow() : 0;
  let crept = 0;
  const now = () => Math.floor(realNow() + skew + (crept += 0.005));
  performance.now = () => realElapsed() + (crept += 0.005);
  RealDate.now = now;
  window.Date = new Proxy(RealDate, {
    construct: (target, given, kind) => Reflect.construct(target, given.length ? given : [now()], kind),
  });
  // Real frames do not follow the page's clock.
  window.requestAnimationFrame = (callback) => setTimeout(() => callback(performance.now()), 16);
  window.cancelAnimationFrame = (id) => clearTimeout(id);
  if (window !== top) return;

  // These would outlast the page before in the same tab.
  name = "";
  try {
    sessionStorage.clear();
  } catch {}

  // A page stays where it is if it loads itself again, or leaves for what is no page.
  const documentOf = (url) => url.split("#")[0];
  const firstUrl = documentOf(location.href);
  window.navigation?.addEventListener("navigate", (event) => {
    const { url, sameDocument } = event.destination;
    if (!sameDocument && (documentOf(url) === firstUrl || !url.startsWith("http"))) event.preventDefault();
  });

  // Work on other threads does not hold the clock, so it is counted.
  let pending = 0;
  const count = (owner, method, whenDone) => {
    const real = owner?.[method];
    if (!real) return;
    owner[method] = function (...given) {
      const result = real.apply(this, given);
      let isOpen = true;
      pending++;
      whenDone(result, () => {
        if (isOpen) pending--;
        isOpen = false;
      });
      return result;
    };
  };
  const on = (...events) => (target, done) => events.forEach((name) => target.addEventListener(name, done));
  const settled = (promise, done) => promise.then(done, done);
  count(IDBFactory.prototype, "open", on("success", "error", "blocked"));
  count(IDBDatabase.prototype, "transaction", on("complete", "abort"));
  for (const method of ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]) {
    count(window.WebAssembly, method, settled);
  }
  for (const method of ["digest", "importKey", "deriveBits", "deriveKey", "decrypt", "verify"]) {
    count(window.SubtleCrypto?.prototype, method, settled);
  }

  let hasChanged = true;
  new MutationObserver(() => (hasChanged = true)).observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
  });

  // A copy of a node as it is shown: a shadow root stands for its host's children, and what is
  // assigned to a slot for the slot's. Nothing loads or runs in the copy's document.
  const copy = (node, inert) => {
    if (node.localName === "template") return inert.importNode(node, true);
    const twin = inert.importNode(node, false);
    const href = node.localName === "a" && typeof node.href === "string" ? node.getAttribute("href") : null;
    // The page may have changed its URL to one that the site does not have.
    if (href?.startsWith("#") && documentOf(node.href) === documentOf(location.href)) {
      if (documentOf(location.href) !== firstUrl) twin.setAttribute("href", firstUrl + href);
    } else if (href?.includes("?") && document.characterSet !== "UTF-8") {
      // A query is in the encoding of its page, and the copy is in UTF-8.
      twin.setAttribute("href", node.href);
    }
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    for (const child of assigned.length ? assigned : (node.shadowRoot ?? node).childNodes) {
      // What is in `noscript` was not shown.
      if (child.localName !== "noscript") twin.appendChild(copy(child, inert));
    }
    return twin;
  };

  const serialise = () => {
    const inert = document.implementation.createHTMLDocument("");
    const root = copy(document.documentElement, inert);
    const add = (name, attribute, value) => {
      const element = inert.createElement(name);
      element.setAttribute(attribute, value);
      (root.querySelector("head") ?? root).prepend(element);
    };
    // The page may have changed its URL, and with that the meaning of its links.
    if (documentOf(location.href) !== firstUrl) add("base", "href", document.baseURI);
    root.querySelectorAll("meta[charset], meta[http-equiv=content-type i]").forEach((it) => it.remove());
    add("meta", "charset", "utf-8");
    return ("<!DOCTYPE html>\n" + root.outerHTML).toWellFormed();
  };

  let hasLoaded = false;
  addEventListener("load", () => (hasLoaded = true));
  // The DOM comes with it only if that has changed, or at the end.
  const look = (isLast) => {
    hasLoaded ||= document.readyState === "complete";
    // Animations do not follow the page's clock either, so they are put at their end.
    for (const animation of document.getAnimations()) {
      const isFinite = animation.effect?.getComputedTiming().endTime < Infinity;
      if (isFinite && animation.playState === "running" && animation.timeline === document.timeline) {
        hasChanged = true;
        if (animation.playbackRate) animation.finish();
      }
    }
    const isNew = hasChanged;
    hasChanged = false;
    const dom = (isNew || isLast) && document.documentElement ? serialise() : "";
    return { pending: pending + !hasLoaded, isNew, isTooLarge: dom.length > maxDom, dom: (dom.length <= maxDom && dom) || null };
  };

  // Observers of intersections are told only in a real frame.
  const frame = () => new Promise(realFrame);
  const scroll = async () => {
    await frame();
    // An application may scroll an element, and not the document.
    const scrollers = [document.scrollingElement];
    for (let it = document.elementFromPoint(innerWidth / 2, innerHeight / 2); it; it = it.parentElement) {
      scrollers.push(it);
    }
    const hasMoved = scrollers.some((it) => {
      const before = it?.scrollTop;
      it?.scrollBy({ top: Math.min(it.clientHeight, innerHeight), behavior: "instant" });
      return it?.scrollTop !== before;
    });
    if (hasMoved) await frame();
    return hasMoved;
  };

  Object.defineProperty(window, Symbol.for("page-render"), { value: { look, scroll } });
}
