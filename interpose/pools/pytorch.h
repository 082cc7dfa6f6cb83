#pragma once

/* c10::reportMemoryUsageToProfiler(void*, long, unsigned long, unsigned long, c10::Device) */
#define PYTORCH_REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
