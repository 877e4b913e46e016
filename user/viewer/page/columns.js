/** Joins neighbouring columns of one shape into a rectangle, for each of several layers. */
export class Columns {
  /** @param {import("./painter.js").Painter} paint @param {number} origin
   * @param {string[]} inks */
  constructor(paint, origin, inks) {
    this.paint = paint;
    this.origin = origin;
    this.layers = inks.map((ink) => ({ ink, left: 0, right: 0, y: 0, height: 0, opacity: 1 }));
  }

  /** @param {number} layer @param {number} left @param {number} right @param {number} y
   * @param {number} height */
  add(layer, left, right, y, height, opacity = 1) {
    if (height <= 0) return;
    const run = this.layers[layer];
    if (run.right !== left || run.y !== y || run.height !== height || run.opacity !== opacity) {
      this.flush(run);
      run.left = left;
      run.y = y;
      run.height = height;
      run.opacity = opacity;
    }
    run.right = right;
  }

  /** @param {Columns["layers"][0]} run */
  flush({ ink, left, right, y, height, opacity }) {
    if (!height) return;
    const { paint, origin } = this;
    if (opacity < 1) paint.fade(opacity);
    paint.rect(origin + left, y, right - left, height, ink);
    if (opacity < 1) paint.fade(1);
  }

  finish() {
    for (const run of this.layers) this.flush(run);
  }
}
