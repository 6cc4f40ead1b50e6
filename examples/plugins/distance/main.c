#include <stdlib.h>

#include "tools.h"

static uint32_t least(uint32_t a, uint32_t b) { return a < b ? a : b; }

uint32_t exports_tools_edit_distance(tools_string_t *before, tools_string_t *after) {
  // row[j] is the distance from the part of `before` seen so far to the first j bytes of `after`.
  uint32_t *row = calloc(after->len + 1, sizeof *row);
  if (!row) abort();
  for (size_t j = 0; j <= after->len; j++) row[j] = j;
  for (size_t i = 0; i < before->len; i++) {
    uint32_t diagonal = row[0]++;
    for (size_t j = 0; j < after->len; j++) {
      uint32_t replaced = diagonal + (before->ptr[i] != after->ptr[j]);
      diagonal = row[j + 1];
      row[j + 1] = least(replaced, least(row[j], row[j + 1]) + 1);
    }
  }
  return row[after->len];
}
