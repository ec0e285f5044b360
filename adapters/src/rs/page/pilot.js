/* exported pilot */
// The only code that is ever run in the game's page. An order's fields are data.
async function pilot(order) {
  const client = globalThis.gameClient;
  const LISTED = 64;
  const FOLLOW_OPTION = 3;
  const FOLLOW_PACKET = `OPPLAYER${FOLLOW_OPTION}`;
  const MOVE_TO_INTERACT = 2;
  const TRY_MOVE_ARGUMENTS = 11;
  const NO_ROUTE = "no_route";
  const RETALIATION_SETTING = 172;
  const RETALIATION_OFF_BUTTON = 151;
  const whole = (value) => (Number.isSafeInteger(value) ? value : null);
  const text = (value) => String(value ?? "").slice(0, 80);
  const list = (items, view) => (Array.isArray(items) ? items.slice(0, LISTED).map(view) : null);

  const has = (name) => typeof client[name] === "function";
  // `tryMove` is not part of the client's API for scripts, so it is used only in the shape that has been piloted.
  const canRoute = () => has("tryMove") && client.tryMove.length === TRY_MOVE_ARGUMENTS;

  // Sends a route to a tile beside this one of the scene, or sends nothing and returns false if there is none.
  // An order without a route is worse than none: the server then walks the character straight on, until a wall stops it.
  function routeBeside(x, z) {
    const { routeTileX, routeTileZ } = client.localPlayer;
    return client.tryMove(routeTileX[0], routeTileZ[0], x, z, MOVE_TO_INTERACT, 1, 1, 0, 0, 0, false);
  }

  // Packets are numbered anew in each revision of the game, so the number is taken from the client's own table.
  function followPacket() {
    const names = Object.entries(client.constructor.PACKET_NAMES ?? {});
    const number = names.find(([, name]) => name === FOLLOW_PACKET)?.[0];
    return number !== undefined && canRoute() && has("writePacketOpcode") ? Number(number) : null;
  }

  // A client without `interactPlayer` is sent through the same steps as by a click on "Follow" in its own menu.
  function follow(index) {
    if (has("interactPlayer")) return client.interactPlayer(index, FOLLOW_OPTION);
    const [player, packet] = [client.players?.[index], followPacket()];
    if (!player || packet === null || !client.isInGame()) return false;
    if (!routeBeside(player.routeTileX[0], player.routeTileZ[0])) return NO_ROUTE;
    client.writePacketOpcode(packet);
    client.out.p2(index);
    return true;
  }

  // `pickupGroundItem` looks only for a route onto the item's tile, and there is none if the item lies on a table.
  // Where it does find one, that route replaces ours.
  function pickUp([x, z], item) {
    if (!client.isInGame()) return false;
    if (canRoute() && !routeBeside(x - client.sceneBaseTileX, z - client.sceneBaseTileZ)) return NO_ROUTE;
    return client.pickupGroundItem(x, z, item);
  }

  function look() {
    // After 3 minutes with no input, the client asks the server to log it out.
    client.idleCycles = globalThis.performance.now();
    const state = client.getBotState?.() ?? {};
    const player = state.player ?? {};
    // Creatures are placed in 128ths of a tile from the corner of the loaded scene.
    const creature = (it) => ({
      index: it.index,
      name: text(it.name),
      tile: [player.worldX - (player.x >> 7) + (it.x >> 7), player.worldZ - (player.z >> 7) + (it.z >> 7)],
      health: it.maxHp > 0 ? whole(it.hp) : null,
      attack: whole(it.optionsWithIndex?.find((option) => /^attack$/i.test(option.text))?.opIndex),
    });
    const events = state.combatEvents ?? [];
    const dealt = events.filter((event) => event.type === "damage_dealt");
    const carried = state.inventory && [...state.inventory, ...(state.equipment ?? [])];
    const tile = [whole(player.worldX), whole(player.worldZ)];
    return {
      in_game: client.isInGame?.() === true,
      name: text(player.name),
      // The cipher moves on with each packet from the server. `tick` only counts frames.
      pulse: whole(client.randomIn?.count),
      tile: tile.includes(null) ? null : tile,
      route: whole(client.localPlayer?.routeLength),
      facing: whole(player.combat?.targetIndex),
      animation: whole(player.animId),
      health: whole(state.skills?.find((skill) => skill.name === "Hitpoints")?.level),
      full_health: whole(state.skills?.find((skill) => skill.name === "Hitpoints")?.baseLevel),
      experience: whole(state.skills?.reduce((sum, skill) => sum + Math.floor(skill.experience), 0)),
      was_hit: events.some((event) => event.type === "damage_taken" && event.targetType === "player"),
      hit_npcs: list(state.combatEvents && dealt.filter((event) => event.targetType === "npc"), (event) => event.targetIndex),
      npcs: list(state.nearbyNpcs, creature),
      players: list(state.nearbyPlayers, creature),
      ground: list(state.groundItems, (it) => ({ id: it.id, name: text(it.name), tile: [it.x, it.z] })),
      carried: list(carried, (it) => ({ name: text(it.name), count: it.count })),
      methods: ["walkTo", "interactNpc", "interactPlayer", "pickupGroundItem"].filter(
        (name) => has(name) || (name === "interactPlayer" && followPacket() !== null),
      ),
      simulated: client.simulated === true,
    };
  }

  async function logIn() {
    // Left alone, it would log in again by itself, and so evict whoever has the character by then.
    client.tryReconnect = async () => client.logout();
    // The gateway would let other scripts move the character beside us.
    globalThis.WebSocket = new Proxy(globalThis.WebSocket, {
      construct(Socket, [url, ...rest]) {
        const { pathname } = new globalThis.URL(url, globalThis.location.href);
        if (/^\/gateway(\/|$)/.test(pathname)) throw new Error("the gateway is blocked");
        return new Socket(url, ...rest);
      },
    });
    await client.autoLogin(order.user, order.password);
    return client.isInGame() ? null : text(`${client.loginMessage0 ?? ""} ${client.loginMessage1 ?? ""}`).trim();
  }

  // There is no stop. A walk to where the server last placed the character replaces whatever it was doing.
  function halt() {
    const { player } = client.getBotState();
    if (player.combat?.targetIndex >= 0 && client.varps?.[RETALIATION_SETTING] === 0) {
      client.clickComponent?.(RETALIATION_OFF_BUTTON);
    }
    const x = whole(client.sceneBaseTileX + client.localPlayer?.routeTileX?.[0]) ?? player.worldX;
    const z = whole(client.sceneBaseTileZ + client.localPlayer?.routeTileZ?.[0]) ?? player.worldZ;
    return client.walkTo(x, z, false);
  }

  switch (order.call) {
    case "loaded":
      return client?.lastProgressPercent >= 100 && typeof client.autoLogin === "function";
    case "log_in":
      return logIn();
    case "look":
      return look();
    case "walk":
      return client.walkTo(order.tile[0], order.tile[1], order.run);
    case "attack":
      return client.interactNpc(order.npc, order.option);
    case "follow":
      return follow(order.player);
    case "pick_up":
      return pickUp(order.tile, order.item);
    case "halt":
      return halt();
  }
}
