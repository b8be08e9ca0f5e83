// Burst is switched off, as it can be in Unity, so the inference engine runs its kernels as plain C#.
using System;

namespace Unity.Burst
{
    public static class BurstCompiler
    {
        public static bool IsEnabled => false;
    }

    public readonly struct SharedStatic<T> where T : struct
    {
        readonly T[] cell;

        SharedStatic(T[] cell) => this.cell = cell;

        public ref T Data => ref cell[0];
        public static SharedStatic<T> GetOrCreate<TContext>(uint alignment) => new(new T[1]);
    }
}

namespace Unity.Burst.CompilerServices
{
    public static class Constant
    {
        public static bool IsConstantExpression<T>(T value) where T : unmanaged => false;
    }

    public static class Hint
    {
        public static void Assume(bool condition) { }
        public static bool Likely(bool condition) => condition;
    }
}

namespace Unity.Burst.Intrinsics
{
    public struct v256(float a, float b, float c, float d, float e, float f, float g, float h)
    {
        public float Float0 = a, Float1 = b, Float2 = c, Float3 = d, Float4 = e, Float5 = f, Float6 = g, Float7 = h;

        public v256(float all) : this(all, all, all, all, all, all, all, all) { }
    }

    public static class X86
    {
        public static class Sse
        {
            public static bool IsSseSupported => false;
        }

        public static class Avx
        {
            public static bool IsAvxSupported => false;
        }

        public static class Fma
        {
            public static bool IsFmaSupported => false;
        }

        public static class Avx2
        {
            public static bool IsAvx2Supported => false;
        }
    }

    public static class Arm
    {
        public static class Neon
        {
            public static bool IsNeonSupported => false;
        }
    }
}
