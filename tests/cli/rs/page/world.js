// A small world that ticks by itself, behind the page API of an rs-sdk client.
// The test changes `world` and reads it through `/sync`.
const { fetch, history, location, setInterval, setTimeout } = globalThis;
const TICK_MS = 50;
const FIRST_PLAYER = 32768;
const SCENE_CORNER = 40;
const ATTACK = 2;
const FOLLOW = 3;
const FOLLOW_PACKET = 61;
const OVERSHOOT = 3;
// What passes quickly lasts for a number of readings, so that a slow machine misses none of it.
const READINGS_SHOWN = 8;
const TICKS_AWAY = 2;
const RETALIATION_SETTING = 172;
const RETALIATION_OFF_BUTTON = 151;

const world = {
  tile: [100, 100],
  goal: null,
  facing: -1,
  health: 10,
  experience: 0,
  carried: [{ name: "Coins", count: 25 }],
  npcs: [],
  players: [],
  // An item `onTable` can be taken only from the tile to its south, and only by a route to that tile.
  // There is no route to an item or a player that is `shutIn`.
  ground: [],
  events: [],
  inGame: false,
  retaliates: true,
  // The index of an NPC that keeps attacking.
  attacker: null,
  // What the login opens sockets to.
  dials: [],
  // Faults.
  refusal: null,
  lacks: [],
  deaf: false,
  frozen: false,
  freezesAtHalt: false,
  evicted: false,
  simulated: false,
  // What the test looks at.
  logins: [],
  orders: [],
  sockets: [],
  defeated: [],
  lastInput: 0,
  haltedAt: null,
  frames: 0,
  readings: 0,
};
let packets = 0;
let coasting = 0;
let wanted = null;
let routedTo = null;
let packet = null;
let shown = null;
let away = [];

// It connects to nothing.
globalThis.WebSocket = class {
  constructor(url) {
    world.sockets.push(url);
  }
};

const distance = (from, to) => Math.max(...from.map((part, axis) => Math.abs(part - to[axis])));
const stepToward = (to) => (world.tile = world.tile.map((part, axis) => part + Math.sign(to[axis] - part)));
const reachedFrom = ({ tile: [x, z], onTable }) => [x, onTable ? z - 1 : z];
const isOld = (since) => world.readings - since > READINGS_SHOWN;

function walk() {
  stepToward(world.goal);
  if (coasting > 0 && --coasting === 0) world.goal = world.tile;
  if (distance(world.tile, world.goal) > 0) return;
  world.goal = null;
  const lying = world.ground.findIndex((it) => it.id === wanted && distance(reachedFrom(it), world.tile) === 0);
  if (lying >= 0) world.carried.push({ name: world.ground.splice(lying, 1)[0].name, count: 1 });
  wanted = null;
}

function respawn() {
  world.npcs.push(...away.filter((it) => it.back === world.frames).map((it) => it.npc));
  away = away.filter((it) => it.back > world.frames);
  const fallen = world.npcs.filter((it) => it.hp === 0 && isOld(it.hitAt));
  world.npcs = world.npcs.filter((it) => !fallen.includes(it));
  for (const { index, name, tile, maxHp } of fallen) {
    world.defeated.push(index);
    away.push({ back: world.frames + TICKS_AWAY, npc: { index, name, tile, hp: maxHp } });
  }
}

function chase() {
  if (world.retaliates && world.facing === -1) world.facing = world.attacker ?? -1;
  const npc = world.npcs.find((it) => it.index === world.facing);
  const target = npc ?? world.players.find((it) => FIRST_PLAYER + it.index === world.facing);
  if (!target) {
    world.facing = -1;
  } else if (distance(world.tile, target.tile) > 1) {
    stepToward(target.tile);
  } else if (npc?.hp > 0) {
    Object.assign(npc, { hp: npc.hp - 1, maxHp: npc.maxHp ?? npc.hp, hitAt: world.readings });
    world.experience += 4;
    world.events.push({ type: "damage_dealt", targetType: "npc", targetIndex: npc.index });
  }
}

function view() {
  const place = ([x, z]) => ({ x: (x - SCENE_CORNER) * 128 + 64, z: (z - SCENE_CORNER) * 128 + 64 });
  const creature = (it) => ({ index: it.index, name: it.name, ...place(it.tile) });
  return {
    route: world.goal ? 1 : 0,
    state: {
      player: {
        name: world.logins.at(-1)?.[0],
        worldX: world.tile[0],
        worldZ: world.tile[1],
        ...place(world.tile),
        animId: -1,
        combat: { targetIndex: world.facing },
      },
      skills: [{ name: "Hitpoints", level: world.health, baseLevel: 10, experience: world.experience }],
      inventory: [...world.carried],
      equipment: [],
      nearbyNpcs: world.npcs.map((it) => ({
        ...creature(it),
        // An NPC that is unhurt shows 0 of 0.
        hp: it.maxHp ? it.hp : 0,
        maxHp: it.maxHp ?? 0,
        optionsWithIndex: [{ text: "Talk-to", opIndex: 1 }, { text: "Attack", opIndex: ATTACK }],
      })),
      nearbyPlayers: world.players.map(creature),
      groundItems: world.ground.map(({ id, name, tile: [x, z] }) => ({ id, name, x, z })),
      combatEvents: [...world.events],
    },
  };
}

function tick() {
  world.frames += 1;
  if (world.evicted && world.inGame) {
    world.inGame = false;
    client.tryReconnect();
  }
  if (world.goal) walk();
  else chase();
  respawn();
  world.events = world.events.filter((it) => !isOld((it.at ??= world.readings)));
  if (!world.frozen) [packets, shown] = [packets + 1, view()];
}

// True says only that the packet was queued.
function queue(name, effect) {
  world.orders.push(name);
  if (!world.deaf) effect();
  return true;
}

function halt() {
  world.facing = -1;
  world.haltedAt ??= world.tile;
  if (world.goal && coasting === 0) coasting = OVERSHOOT;
  if (!world.freezesAtHalt) return;
  // The last that the client heard is a character at rest, though it walks on.
  [world.frozen, shown.route, coasting] = [true, 0, 0];
}

// With no route from the client, the server walks straight at the item, and the room's wall stops it short.
function pickUp(tile, id) {
  const item = world.ground.find((it) => it.id === id && distance(it.tile, tile) === 0);
  world.goal = item?.onTable || item?.shutIn ? (routedTo ?? [tile[0], tile[1] - 4]) : tile;
  [wanted, routedTo] = [id, null];
}

const client = {
  lastProgressPercent: 0,
  isInGame: () => world.inGame,
  logout: () => (world.inGame = false),
  tryReconnect: () => client.autoLogin(...world.logins[0]),
  async autoLogin(name, password) {
    world.logins.push([name, password]);
    history.replaceState(null, "", `?bot=${name}`);
    for (const url of world.dials) {
      try {
        new globalThis.WebSocket(url);
      } catch {
        // The real client does without its gateway too.
      }
    }
    client.loginMessage0 = world.refusal;
    [world.inGame, world.evicted] = [!world.refusal, false];
  },
  getBotState() {
    world.readings += 1;
    return world.inGame ? { ...shown.state, tick: world.frames } : null;
  },
  get randomIn() {
    return { count: packets };
  },
  get localPlayer() {
    return { routeLength: shown.route, routeTileX: [world.tile[0] - SCENE_CORNER], routeTileZ: [world.tile[1] - SCENE_CORNER] };
  },
  set idleCycles(time) {
    world.lastInput = time;
  },
  get varps() {
    return { [RETALIATION_SETTING]: world.retaliates ? 0 : 1 };
  },
  clickComponent: (id) => (world.retaliates &&= id !== RETALIATION_OFF_BUTTON),
  sceneBaseTileX: SCENE_CORNER,
  sceneBaseTileZ: SCENE_CORNER,
  get simulated() {
    return world.simulated;
  },
  walkTo: (x, z) =>
    distance(world.tile, [x, z]) === 0 ? queue("halt", halt) : queue("walk", () => ([world.goal, world.facing] = [[x, z], -1])),
  interactNpc: (index, option) => queue("attack", () => option === ATTACK && (world.facing = index)),
  interactPlayer: (index, option) => queue("follow", () => option === FOLLOW && (world.facing = FIRST_PLAYER + index)),
  pickupGroundItem: (x, z, id) => queue("pick_up", () => pickUp([x, z], id)),
  // What the client's own menu is made of.
  constructor: { PACKET_NAMES: { 60: "OPPLAYER2", [FOLLOW_PACKET]: "OPPLAYER3" } },
  get players() {
    const place = ([x, z]) => ({ routeTileX: [x - SCENE_CORNER], routeTileZ: [z - SCENE_CORNER] });
    return Object.fromEntries(world.players.map((it) => [it.index, place(it.tile)]));
  },
  tryMove(fromX, fromZ, x, z, kind, width, length, angle, shape, approach, orNearest) {
    const isBeside = kind === 2 && width === 1 && length === 1 && !(angle || shape || approach || orNearest);
    const isFromHere = distance(world.tile, [fromX + SCENE_CORNER, fromZ + SCENE_CORNER]) === 0;
    const to = [x + SCENE_CORNER, z + SCENE_CORNER];
    const isShut = [...world.ground, ...world.players].some((it) => it.shutIn && distance(it.tile, to) === 0);
    routedTo = isBeside && isFromHere && !isShut ? [to[0], to[1] - 1] : null;
    return routedTo !== null;
  },
  writePacketOpcode: (number) => (packet = number),
  out: {
    p2: (index) => queue("follow", () => packet === FOLLOW_PACKET && routedTo && (world.facing = FIRST_PLAYER + index)),
  },
};
globalThis.gameClient = new Proxy(client, { get: (it, name) => (world.lacks.includes(name) ? undefined : it[name]) });

async function sync(changed) {
  const body = JSON.stringify({ ...world, changed, url: location.href });
  const changes = await (await fetch("/sync", { method: "POST", body })).json();
  Object.assign(world, ...changes.slice(changed));
  // A change is reported only once it can be seen.
  if (changes.length > changed) tick();
  client.lastProgressPercent = 100;
  setTimeout(sync, TICK_MS, changes.length);
}

tick();
setInterval(tick, TICK_MS);
sync(0);
