/* For lines that must fail. */
#pragma once

#include "tests/support/support.h"

/* Before any data flows. */
static inline void assert_does_not_start(Rig *rig, const char *error_part) {
  fail_if(rig_start(rig), "It started, though it should say: %s", error_part);
  assert_one_message(rig, GST_MESSAGE_ERROR, error_part);
}

static inline void assert_fails(Rig *rig, const char *error_part) {
  rig_try_finish(rig);
  assert_one_message(rig, GST_MESSAGE_ERROR, error_part);
}
