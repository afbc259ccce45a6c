// Package atomic writes to MongoDB without surprises.
//
// A [Collection] wraps a collection of your own client. Its writes wait for a
// journaled majority, carry their condition with them, and return nil only if
// they were applied. Otherwise the error says why, through [errors.Is]:
//
//   - [readside.ErrNotFound]: there is no such document.
//   - [ErrConditionFailed]: there is, but the condition does not hold.
//   - [readside.ErrExists]: a unique key is taken.
//   - [readside.ErrInvalid]: the filter, change or document was refused.
//   - [readside.ErrUnavailable]: nothing was written; try again later.
//   - [readside.ErrUnknownOutcome]: the write may have been applied. One made
//     through [Collection.Once] is safe to repeat.
//
// Values in a [Filter] or a [Change] are always values, whatever they hold. Only
// [RawFilter] and [RawChange] take operators.
//
// A call whose context carries a transaction becomes part of it.
package atomic
