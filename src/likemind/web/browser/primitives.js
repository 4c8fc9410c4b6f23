// Cryptographic primitives for Python. They come from noble, since WebCrypto cannot be called synchronously.

import { ctr, gcm } from "./vendor/noble/ciphers/aes.js";
import { ed25519, x25519 } from "./vendor/noble/curves/ed25519.js";
import { bytesToNumberLE, concatBytes, equalBytes } from "./vendor/noble/curves/utils.js";
import { sha512 } from "./vendor/noble/hashes/sha2.js";

const { Point } = ed25519;

export const signingKey = (secret) => ed25519.getPublicKey(secret);
export const sign = (secret, message) => ed25519.sign(message, secret);
export const exchangeKey = (secret) => x25519.getPublicKey(secret);
export const exchange = (secret, key) => x25519.getSharedSecret(secret, key);
export const encrypt = (key, nonce, message) => gcm(key, nonce).encrypt(message);
export const decrypt = (key, nonce, sealed) => gcm(key, nonce).decrypt(sealed);
export const keystream = (seed, size) => ctr(seed, new Uint8Array(16)).encrypt(new Uint8Array(size));

/**
 * RFC 8032's equation without the cofactor, as OpenSSL checks it. Noble's own `verify` has the cofactor, so
 * a member could make a signature that browsers accept and computers do not, and split the ledger's state.
 */
export function verify(key, signature, message) {
  try {
    const [r, s] = [signature.subarray(0, 32), bytesToNumberLE(signature.subarray(32))];
    const k = Point.Fn.create(bytesToNumberLE(sha512(concatBytes(r, key, message))));
    const found = Point.BASE.multiplyUnsafe(s).subtract(Point.fromBytes(key, true).multiplyUnsafe(k));
    return signature.length === 64 && equalBytes(found.toBytes(), r);
  } catch {
    return false;
  }
}
