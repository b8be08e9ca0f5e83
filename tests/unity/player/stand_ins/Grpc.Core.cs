// Grpc.Core needs a native library. ML-Agents only makes one blocking call, here over HTTP/2 on loopback.
using System;
using System.Buffers.Binary;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Threading;
using System.Threading.Tasks;

[assembly: System.Reflection.AssemblyVersion("1.0.0.0")]

namespace Grpc.Core;

public enum StatusCode { OK = 0, Unknown = 2, Unavailable = 14 }
public enum MethodType { Unary }
public class Metadata { }
public class WriteOptions { }
public class ContextPropagationToken { }
public class CallCredentials { }
public class AsyncUnaryCall<T> { }

public record struct Status(StatusCode StatusCode, string Detail);

public class RpcException(Status status) : Exception(status.Detail)
{
    public Status Status => status;
}

public struct CallOptions
{
    public CallOptions(Metadata headers, DateTime? deadline, CancellationToken cancellation,
        WriteOptions options, ContextPropagationToken propagation, CallCredentials credentials) { }
}

public class ChannelCredentials
{
    public static ChannelCredentials Insecure => null;
}

public record Channel(string Target, ChannelCredentials Credentials)
{
    public Task ShutdownAsync() => Task.CompletedTask;
}

public record Marshaller<T>(Func<T, byte[]> Serialize, Func<byte[], T> Deserialize);

public static class Marshallers
{
    public static Marshaller<T> Create<T>(Func<T, byte[]> serialize, Func<byte[], T> deserialize) => new(serialize, deserialize);
}

public record Method<TRequest, TReply>(
    MethodType Type, string Service, string Name, Marshaller<TRequest> Request, Marshaller<TReply> Reply);

public class CallInvoker(int port)
{
    const int FrameHeaderSize = 5;
    readonly HttpClient http = new(new SocketsHttpHandler { UseProxy = false }) { Timeout = TimeSpan.FromMinutes(5) };

    public TReply BlockingUnaryCall<TRequest, TReply>(Method<TRequest, TReply> method, string host, CallOptions options, TRequest request)
    {
        var payload = method.Request.Serialize(request);
        var frame = new byte[FrameHeaderSize + payload.Length];
        BinaryPrimitives.WriteInt32BigEndian(frame.AsSpan(1), payload.Length);
        payload.CopyTo(frame, FrameHeaderSize);
        var message = new HttpRequestMessage(HttpMethod.Post, $"http://127.0.0.1:{port}/{method.Service}/{method.Name}")
        {
            Version = HttpVersion.Version20,
            VersionPolicy = HttpVersionPolicy.RequestVersionExact,
            Content = new ByteArrayContent(frame) { Headers = { ContentType = new("application/grpc") } },
            Headers = { { "te", "trailers" } },
        };
        try
        {
            using var response = http.SendAsync(message).GetAwaiter().GetResult();
            var body = response.Content.ReadAsByteArrayAsync().Result;
            var status = response.TrailingHeaders.TryGetValues("grpc-status", out var values) || response.Headers.TryGetValues("grpc-status", out values)
                ? (StatusCode)int.Parse(values.First())
                : StatusCode.Unknown;
            if (status != StatusCode.OK) throw new RpcException(new Status(status, $"grpc-status {status}"));
            return method.Reply.Deserialize(body[FrameHeaderSize..]);
        }
        catch (HttpRequestException error)
        {
            throw new RpcException(new Status(StatusCode.Unavailable, error.Message));
        }
    }
}

public abstract class ClientBase
{
    protected internal class ClientBaseConfiguration { }

    protected CallInvoker CallInvoker { get; init; }
}

public abstract class ClientBase<T> : ClientBase where T : ClientBase<T>
{
    public ClientBase(Channel channel) => CallInvoker = new CallInvoker(int.Parse(channel.Target.Split(':')[1]));

    protected abstract T NewInstance(ClientBaseConfiguration configuration);
}
