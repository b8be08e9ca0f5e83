// One name for what the packages call differently.
#if BARRACUDA
global using Unity.Barracuda;
global using ModelAsset = Unity.Barracuda.NNModel;
#else
global using Unity.InferenceEngine;
#endif
