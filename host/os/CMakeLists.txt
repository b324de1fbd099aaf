gpuvalidate_library(os gpuvalidate_base fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
if(WIN32)
  target_link_libraries(gpuvalidate_os PUBLIC wevtapi setupapi)
  # For windows/threads.cpp.
  target_link_options(gpuvalidate_os INTERFACE
    LINKER:--wrap=__gthr_win32_create,--undefined=__wrap___gthr_win32_create)
endif()
