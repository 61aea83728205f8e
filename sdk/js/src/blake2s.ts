// BLAKE2s (RFC 7693), which names a workspace's socket. Node's own gives only 32 bytes, and a shorter
// digest is no prefix of that.

const IV = [0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19];
const SIGMA = [
  ...["0123456789abcdef", "ea489fd61c02b753", "b8c052fdae367194", "7931dcbe265a40f8", "905724afe1bc683d"],
  ...["2c6a0b834d75fe19", "c51fed4a0763928b", "db7ec13950f4862a", "6fe9b308c2d714a5", "a2847615fb9e3cd0"],
];
const LANES = ["048c", "159d", "26ae", "37bf", "05af", "16bc", "278d", "349e"];

const digits = (text: string) => [...text].map((digit) => Number.parseInt(digit, 16));
const rotated = (word: number, bits: number) => (word >>> bits) | (word << (32 - bits));

export function blake2s(text: string, size: number): string {
  const bytes = Buffer.from(text);
  const state = Uint32Array.from(IV);
  state[0] ^= 0x01010000 ^ size;
  for (let start = 0; start === 0 || start < bytes.length; start += 64) {
    const block = Buffer.alloc(64);
    const end = start + bytes.copy(block, 0, start);
    compress(state, block, end, end === bytes.length);
  }
  const digest = Buffer.alloc(32);
  for (const [index, word] of state.entries()) digest.writeUInt32LE(word, 4 * index);
  return digest.toString("hex", 0, size);
}

function compress(state: Uint32Array, block: Buffer, count: number, last: boolean): void {
  const v = Uint32Array.of(...state, ...IV);
  v[12] ^= count;
  if (last) v[14] = ~v[14];
  for (const order of SIGMA.map(digits)) {
    for (const [step, word] of order.entries()) {
      const [a, b, c, d] = digits(LANES[step >> 1]);
      v[a] += v[b] + block.readUInt32LE(4 * word);
      v[d] = rotated(v[d] ^ v[a], step % 2 ? 8 : 16);
      v[c] += v[d];
      v[b] = rotated(v[b] ^ v[c], step % 2 ? 7 : 12);
    }
  }
  for (const index of state.keys()) state[index] ^= v[index] ^ v[index + 8];
}
