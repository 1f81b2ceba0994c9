/* All that a test program includes. */
#pragma once

#include "tests/support/array.h"
#include "tests/support/cases.h"
#include "tests/support/device.h"
#include "tests/support/dft.h"
#include "tests/support/files.h"
#include "tests/support/reference.h"
#include "tests/support/rig.h"
