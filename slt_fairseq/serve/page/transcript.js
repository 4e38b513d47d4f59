// The words so far, and the box that shows them.

const READING_MS = 2000; // that a line stays in view, at least
const SCROLL_MS = 700; // from one line's leaving to the next one's, at least

export class Transcript extends EventTarget {
  words = [];
  #sentences = []; // that the server has ended, with the times at which they were signed
  #unspaced = false;
  #earlier = null;
  #box;
  #draft;
  #scroller;

  constructor(box, draft, newest) {
    super();
    this.#box = box;
    this.#draft = draft;
    this.#scroller = new Scroller(box, newest);
  }

  /** Begin anew. The old words come back if no new ones do. */
  open() {
    this.#earlier = { words: this.words, sentences: this.#sentences };
    this.words = [];
    this.#sentences = [];
    this.#box.replaceChildren();
    this.#scroller.reset();
    this.dispatchEvent(new Event("change"));
  }

  /** Take one of the server's answers. */
  add(answer, unspaced) {
    this.#unspaced = unspaced;
    for (const sentence of answer.sentences) this.#sentences.push(sentence);
    this.#draft.textContent = (answer.draft ?? []).join(unspaced ? "" : " ");
    for (const word of answer.words) {
      if (this.words.at(-1)?.sentence_ms !== word.sentence_ms) {
        this.#box.appendChild(document.createElement("p")).dir = "auto";
      } else if (!unspaced) {
        this.#box.lastChild.append(" ");
      }
      this.#box.lastChild.append(word.text);
      this.words.push(word);
    }
    if (answer.words.length) this.dispatchEvent(new Event("change"));
  }

  /** Returns whether the old words came back. */
  close() {
    this.#draft.textContent = "";
    if (this.words.length || !this.#earlier.words.length) return false;
    this.#sentences = [];
    this.add(this.#earlier, this.#unspaced);
    this.#scroller.jumpToNewest();
    return true;
  }

  /** With their times. One that never ended lasts until its last word. */
  sentences() {
    const last = this.words.at(-1);
    const ended = this.#sentences;
    if (!last || ended.at(-1)?.start_ms >= last.sentence_ms) return [...ended];
    const text = this.#box.lastChild.textContent;
    return [...ended, { text, start_ms: last.sentence_ms, end_ms: last.time_ms }];
  }

  /** A sentence a line. */
  text() {
    return Array.from(this.#box.children, (sentence) => `${sentence.textContent}\n`).join("");
  }
}

/** Shows whole lines, and follows new ones at a reader's pace unless the user has scrolled back. */
class Scroller {
  #box;
  #newest;
  #follows = true;
  #top = 0; // where it last left the box
  #scrolledAt = 0;
  #shownAt = []; // when each line came into view

  constructor(box, newest) {
    this.#box = box;
    this.#newest = newest;
    newest.onclick = () => {
      this.jumpToNewest();
      box.focus(); // the button is about to vanish
    };
    const observer = new ResizeObserver(([room]) => this.#fit(room.contentRect.height));
    observer.observe(box.parentElement);
    setInterval(() => this.#step(), 100);
  }

  reset() {
    this.#shownAt = [];
    this.jumpToNewest();
  }

  jumpToNewest() {
    this.#follows = true;
    this.#scrollTo(this.#box.scrollHeight);
  }

  get #lineHeight() {
    return parseFloat(getComputedStyle(this.#box).lineHeight);
  }

  #fit(height) {
    const lines = Math.floor(height / this.#lineHeight) - 1; // the draft has one
    this.#box.style.maxHeight = `${Math.max(lines, 1) * this.#lineHeight}px`;
    this.#shownAt = [];
    if (this.#follows) this.jumpToNewest();
  }

  #step() {
    const box = this.#box;
    const isAtEnd = box.scrollHeight - box.clientHeight - box.scrollTop < 2;
    if (isAtEnd) this.#follows = true;
    else if (box.scrollTop < this.#top - 2) this.#follows = false;
    this.#top = box.scrollTop;
    this.#newest.hidden = isAtEnd;

    const now = performance.now();
    const lineHeight = this.#lineHeight;
    const first = Math.round(box.scrollTop / lineHeight);
    const end = box.lastChild ? first + Math.round(box.clientHeight / lineHeight) : 0;
    for (let line = first; line < end; line++) this.#shownAt[line] ??= now;
    const isRead = now - this.#shownAt[first] >= READING_MS;
    if (this.#follows && !isAtEnd && isRead && now - this.#scrolledAt >= SCROLL_MS) {
      this.#scrollTo((first + 1) * lineHeight);
    }
  }

  #scrollTo(top) {
    this.#box.scrollTop = top;
    this.#top = this.#box.scrollTop;
    this.#scrolledAt = performance.now();
  }
}
