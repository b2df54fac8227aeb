// A cloud of points that zooms, moves and turns: by mouse, by touch and by keys.

const MOST_ZOOM = 2000;
const MOST_DRAGGED = 2500; // points; the others come back when the drag ends
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Vega-Lite works out each point's looks in every frame, though only its place changes.
function withLooksSetOnce(spec) {
  const { x, y, ...looks } = spec.marks.at(-1).encode.update;
  spec.marks.at(-1).encode = { enter: looks, update: { x, y } };
  return spec;
}

class Cloud {
  // `onPoint(row)` hears which row is pointed at, or null. `onDrawn()` follows every drawing.
  constructor(stage, view, onPoint, onDrawn) {
    Object.assign(this, { stage, view, onPoint, onDrawn, fingers: new Map() });
    stage.onpointerdown = (event) => this.press(event);
    stage.onpointermove = (event) => this.move(event);
    stage.onpointerup = stage.onpointercancel = (event) => this.release(event);
    stage.onwheel = (event) => this.roll(event);
    stage.ondblclick = () => this.look(this.home);
    stage.addEventListener("keydown", (event) => this.type(event));
    addEventListener("resize", () => this.draw());
  }

  show(points) {
    this.points = this.fresh = points;
    this.thinned = false;
    this.draw();
  }

  look(camera) {
    this.home = camera;
    this.camera = { ...camera };
    this.draw();
  }

  // However many changes come, it draws once a frame.
  draw() {
    this.stage.ariaBusy = true;
    this.frame ??= requestAnimationFrame(async () => {
      this.frame = null;
      if (this.fresh) this.view.data("points", this.fresh.map((point) => ({ ...point })));
      this.fresh = null;
      const size = { width: this.stage.clientWidth, height: this.stage.clientHeight };
      for (const entry of Object.entries({ ...this.camera, ...size })) this.view.signal(...entry);
      await this.view.runAsync();
      this.onDrawn();
      this.stage.ariaBusy = this.frame !== null;
    });
  }

  // Each has its `x` and `y` in pixels, and its point as `datum`.
  get marks() {
    return this.view.scenegraph().root.items[0].items.find((m) => m.marktype === "symbol").items;
  }

  // About a place in pixels, which stays where it is.
  zoom(factor, x = this.stage.clientWidth / 2, y = this.stage.clientHeight / 2) {
    const { camera, home, stage } = this;
    const reach = Math.max(camera.reach / factor, home.reach / MOST_ZOOM);
    camera.right += ((2 * x) / stage.clientWidth - 1) * (camera.reach - reach);
    camera.up -= ((2 * y) / stage.clientHeight - 1) * (camera.reach - reach);
    camera.reach = reach;
    if (reach >= home.reach) Object.assign(camera, { reach: home.reach, right: 0, up: 0 });
    this.draw();
  }

  drag(right, down, sliding) {
    const { camera, stage } = this;
    if (camera.dimensions === 3 && !sliding) {
      camera.turn -= right / 100;
      camera.tilt = Math.max(-Math.PI / 2, Math.min(camera.tilt + down / 100, Math.PI / 2));
    } else {
      camera.right -= (2 * camera.reach * right) / stage.clientWidth;
      camera.up += (2 * camera.reach * down) / stage.clientHeight;
    }
    this.draw();
  }

  // Bring a row to the middle, if it is out of sight.
  reveal(row) {
    const { x, y } = this.marks.find((mark) => mark.datum.row === row) ?? {};
    const { clientWidth: width, clientHeight: height } = this.stage;
    if (x < 0 || y < 0 || x > width || y > height) this.drag(width / 2 - x, height / 2 - y, true);
  }

  place(event) {
    const box = this.stage.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  point(event) {
    const [x, y] = this.place(event);
    let [row, nearest] = [null, event.pointerType === "touch" ? 28 : 14];
    for (const mark of this.marks) {
      const distance = Math.hypot(mark.x - x, mark.y - y) + (mark.datum.faded ? 8 : 0);
      if (distance < nearest) [row, nearest] = [mark.datum.row, distance];
    }
    this.onPoint(row);
  }

  press(event) {
    this.stage.setPointerCapture(event.pointerId);
    this.fingers.set(event.pointerId, this.place(event));
    this.point(event);
  }

  release(event) {
    this.fingers.delete(event.pointerId);
    if (this.thinned && !this.fingers.size) this.show(this.points);
  }

  move(event) {
    const [from, to] = [this.fingers.get(event.pointerId), this.place(event)];
    if (!from) return this.point(event);
    if (!this.thinned && this.points.length > MOST_DRAGGED) {
      this.fresh = this.points.filter(({ row }) => row < MOST_DRAGGED);
      this.thinned = true;
    }
    const other = [...this.fingers.values()].find((place) => place !== from);
    this.fingers.set(event.pointerId, to);
    const share = 1 / this.fingers.size;
    this.drag((to[0] - from[0]) * share, (to[1] - from[1]) * share, other || event.shiftKey);
    if (other) {
      const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
      this.zoom(apart(to) / apart(from), (to[0] + other[0]) / 2, (to[1] + other[1]) / 2);
    }
  }

  roll(event) {
    if (event.deltaY >= 0 && this.camera.reach >= this.home.reach) return; // the page scrolls on
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), ...this.place(event));
  }

  type(event) {
    const arrow = ARROWS[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const sliding = event.shiftKey || this.camera.dimensions < 3;
    const pixels = sliding ? -40 : 15;
    if (arrow) this.drag(arrow[0] * pixels, arrow[1] * pixels, sliding);
    else if (factor) this.zoom(factor);
    else if (event.key === "0") this.look(this.home);
    else return;
    event.preventDefault();
  }
}
