# The zip under Wine. Each *_test.py is one test; wine_case.py sets the stage for it.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

set(python ${CMAKE_COMMAND} -E env GPUVALIDATE_WINDOWS_BUILD=${PROJECT_BINARY_DIR}
  GPUVALIDATE_CUDA_HEADERS=${CUDAToolkit_INCLUDE_DIRS} ${Python3_EXECUTABLE} -B)
add_test(NAME wine_start COMMAND ${python} wine_case.py start WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME wine_stop COMMAND ${python} wine_case.py stop WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(wine_start PROPERTIES FIXTURES_SETUP wine TIMEOUT 600)
set_tests_properties(wine_stop PROPERTIES FIXTURES_CLEANUP wine)

file(GLOB files CONFIGURE_DEPENDS *_test.py)
foreach(file ${files})
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME ${name} COMMAND ${python} -m unittest -v ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED wine TIMEOUT 900)
endforeach()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins)
set(CMAKE_SHARED_LIBRARY_PREFIX "")
include(doctor/stand_ins.cmake)

add_executable(short_thread short_thread.cpp)
target_link_libraries(short_thread PRIVATE gpuvalidate_os)
target_link_options(short_thread PRIVATE LINKER:--wrap=free,--wrap=__imp_ResumeThread)

if(NOT GPUVALIDATE_HAVE_CUDA OR NOT NVML_FOUND)
  return()
endif()
set(simulation ${PROJECT_SOURCE_DIR}/tests/simulation)

add_executable(known_answers known_answers.cpp)
target_link_libraries(known_answers PRIVATE gpuvalidate_os CUDA::toolkit)
target_compile_options(known_answers PRIVATE -O3)

add_library(simulated_machine OBJECT system.cpp ${simulation}/machine.cpp ${simulation}/misbehave.cpp)
target_link_libraries(simulated_machine PUBLIC gpuvalidate_model gpuvalidate_os)
gpuvalidate_embed(simulated_machine simulated_models_json ${simulation}/models.json)

add_library(nvml SHARED ${simulation}/libnvml.cpp)
target_link_libraries(nvml PRIVATE simulated_machine NVML::headers)

# The whole simulated GPU is in this DLL, which exports its launchers too.
add_library(nvcuda SHARED nvcuda.cpp ${simulation}/libcuda.cpp ${simulation}/device.cpp ${simulation}/runtime.cpp
  ${simulation}/launchers.cpp)
set_source_files_properties(${simulation}/libcuda.cpp PROPERTIES
  COMPILE_DEFINITIONS cuDeviceGetAttribute=attribute_for_probe SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(nvcuda PRIVATE simulated_machine gpuvalidate_judge CUDA::toolkit)
target_link_options(nvcuda PRIVATE LINKER:--wrap=_Exit,--exclude-libs,ALL)
target_compile_options(nvcuda PRIVATE -O2)

add_library(dxgi SHARED dxgi.cpp)
target_link_libraries(dxgi PRIVATE gpuvalidate_options nvcuda)

# The real suites and the real driver path, with the simulation's launchers in place of the fatbins.
add_executable(simulated_core ${PROJECT_SOURCE_DIR}/host/worker/core_main.cpp ${simulation}/generation.cpp ${simulation}/replay.cpp)
target_link_libraries(simulated_core PRIVATE gpuvalidate_core_suites)
add_executable(scripted vendor_libraries.cpp ${simulation}/scripted_main.cpp ${simulation}/replay.cpp)
foreach(worker simulated_core scripted)
  # The linker reads each library once, so the harness comes before the launchers that it calls.
  target_link_libraries(${worker} PRIVATE
    gpuvalidate_serve gpuvalidate_judge gpuvalidate_harness gpuvalidate_driver_runtime gpuvalidate_manifest nvcuda)
endforeach()
