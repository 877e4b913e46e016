#pragma once

#define PHASESCOPE_VERSION "0.1.0"
