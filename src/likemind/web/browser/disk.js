// The home's files, written straight through to the browser's private file system.
//
// A stored file can be read and written synchronously, but not opened so. A fixed number of them, the slots,
// are therefore opened beforehand, and an index says which path is in which. The index is written to each of
// two files in turn, so that a crash leaves the old one or the new.

const FOLDER = "likemind";
const SLOTS = 24;
const INDEX_FORMAT = 1;
// An index always has this size, so that a file can be deleted when there is no room left.
const INDEX_BYTES = 8192;
const RELEASE_MILLISECONDS = 8000;
const [DIRECTORY, FILE] = [0o40700, 0o100600];
const [EIO, ENOSPC] = [29, 51];

/** The tab that had the home before may take a moment to let go of it. */
async function take(folder, name, deadline) {
  const file = await folder.getFileHandle(name, { create: true });
  for (;;) {
    try {
      return await file.createSyncAccessHandle();
    } catch (error) {
      if (!["NoModificationAllowedError", "InvalidStateError"].includes(error.name)) throw error;
      if (performance.now() > deadline) throw new DOMException("The home is in use.", "InUse");
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}

export async function openStore() {
  const folder = await (await navigator.storage.getDirectory()).getDirectoryHandle(FOLDER, { create: true });
  const open = (name) => take(folder, name, performance.now() + RELEASE_MILLISECONDS);
  // One file first, so that two tabs cannot each get half.
  const indexes = [await open("index-0"), await open("index-1")];
  const slots = await Promise.all(Array.from({ length: SLOTS }, (_, number) => open(`slot-${number}`)));
  const [index] = indexes.flatMap(readIndex).sort((a, b) => b.turn - a.turn);
  if (index?.format > INDEX_FORMAT) throw new DOMException("The index is of a later format.", "TooNew");
  if (!index && slots.some((slot) => slot.getSize())) throw new DOMException("No index is whole.", "Damaged");
  return { indexes, slots, index: index ?? { turn: 0, files: {} } };
}

const checksum = (text) => [...text].reduce((sum, each) => (Math.imul(sum, 31) + each.codePointAt(0)) | 0, 7);

function readIndex(handle) {
  const bytes = new Uint8Array(handle.getSize());
  handle.read(bytes, { at: 0 });
  const [sum, text = ""] = new TextDecoder().decode(bytes).split("\n");
  return sum === String(checksum(text)) && text ? [JSON.parse(text)] : [];
}

/** Emscripten's memory file system keeps the tree of names, and the slots keep the contents. */
export function mount(FS, path, { indexes, slots, index }) {
  const { MEMFS } = FS.filesystems;
  const free = new Set(slots.keys());
  let { turn } = index;
  let unflushed = null;
  let root;

  function attempt(work) {
    try {
      return work();
    } catch (error) {
      if (error.name === "ErrnoError") throw error;
      throw new FS.ErrnoError(error.name === "QuotaExceededError" ? ENOSPC : EIO);
    }
  }
  function flush() {
    attempt(() => unflushed?.flush());
    unflushed = null;
  }
  /** Emscripten ignores `fdatasync`, so the order that SQLite's journal needs is kept here, file by file. */
  function change(handle, work) {
    if (handle !== unflushed) flush();
    unflushed = handle;
    attempt(work);
  }
  function write(handle, bytes, at) {
    change(handle, () => {
      if (handle.write(bytes, { at }) !== bytes.length) throw new FS.ErrnoError(ENOSPC);
    });
  }
  /** Emptying the journal is what commits a transaction. */
  function resize(handle, size) {
    change(handle, () => handle.truncate(size));
    flush();
  }

  const listed = (node, prefix) =>
    Object.entries(node.contents).flatMap(([name, child]) =>
      FS.isDir(child.mode) ? listed(child, `${prefix}${name}/`) : [[prefix + name, child.slot]],
    );
  function saveIndex() {
    const files = Object.fromEntries(listed(root, ""));
    const text = JSON.stringify({ format: INDEX_FORMAT, turn: turn + 1, files });
    const bytes = new TextEncoder().encode(`${checksum(text)}\n${text}\n`.padEnd(INDEX_BYTES));
    write(indexes[(turn + 1) % 2], bytes, 0);
    flush();
    turn += 1;
  }
  function release(node) {
    if (node?.slot === undefined) return;
    resize(slots[node.slot], 0);
    free.add(node.slot);
    node.slot = undefined;
  }

  const fileOperations = {
    getattr: (node) => MEMFS.node_ops.getattr(node),
    setattr(node, { size, ...rest }) {
      if (size !== undefined) resize(slots[node.slot], size);
      MEMFS.node_ops.setattr(node, rest);
    },
  };
  const streamOperations = {
    llseek: MEMFS.stream_ops.llseek,
    read: ({ node }, buffer, offset, length, at) =>
      attempt(() => slots[node.slot].read(buffer.subarray(offset, offset + length), { at })),
    write({ node }, buffer, offset, length, at) {
      write(slots[node.slot], buffer.subarray(offset, offset + length), at);
      return length;
    },
    fsync: () => flush() ?? 0,
  };
  const folderOperations = {
    ...MEMFS.node_ops,
    mknod(parent, name, mode) {
      if (FS.isDir(mode)) return create(parent, name, mode);
      const [slot] = free;
      if (slot === undefined) throw new FS.ErrnoError(ENOSPC);
      const node = create(parent, name, mode, slot);
      try {
        saveIndex();
      } catch (error) {
        delete parent.contents[name];
        FS.destroyNode(node);
        free.add(slot);
        throw error;
      }
      return node;
    },
    rename(node, parent, name) {
      const replaced = parent.contents[name];
      MEMFS.node_ops.rename(node, parent, name);
      saveIndex();
      release(replaced);
    },
    unlink(parent, name) {
      const node = parent.contents[name];
      MEMFS.node_ops.unlink(parent, name);
      saveIndex();
      release(node);
    },
    symlink: undefined,
  };
  function create(parent, name, mode, slot) {
    const node = MEMFS.createNode(parent, name, mode, 0);
    if (FS.isDir(mode)) return Object.assign(node, { node_ops: folderOperations });
    free.delete(slot);
    Object.defineProperty(node, "usedBytes", { get: () => slots[node.slot]?.getSize() ?? 0 });
    return Object.assign(node, { slot, node_ops: fileOperations, stream_ops: streamOperations });
  }

  FS.mkdirTree(path);
  root = FS.mount({ mount: () => create(null, "/", DIRECTORY) }, {}, path);
  for (const [file, slot] of Object.entries(index.files)) {
    const names = file.split("/");
    const parent = names.slice(0, -1).reduce((at, name) => at.contents[name] ?? create(at, name, DIRECTORY), root);
    create(parent, names.at(-1), FILE, slot);
  }
  // A crash may have come between a file's removal from the index and its emptying.
  for (const slot of free) if (slots[slot].getSize()) resize(slots[slot], 0);
}
