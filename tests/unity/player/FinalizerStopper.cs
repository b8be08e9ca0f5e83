using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

/// <summary>
/// The finalizer of ML-Agents' TensorProxy throws, whatever the model. That would end a .NET 8 process, so this
/// object keeps the finalizer thread to itself.
/// </summary>
class FinalizerStopper
{
    ~FinalizerStopper() => Thread.Sleep(Timeout.Infinite);

    public static void Start()
    {
        Abandon();
        GC.Collect();
    }

    /// <summary>The runtime's own exit would wait for that thread.</summary>
    public static void Exit() => _exit(Environment.ExitCode);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Abandon() => new FinalizerStopper();

    [DllImport("libc")]
    static extern void _exit(int code);
}
